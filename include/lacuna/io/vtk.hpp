// VTK's XML files, which ParaView and VisIt open.
//
// Each file appears whole or not at all. Every function throws FileError, and UsageError for a member that does not fit
// the others. A viewer chooses its reader by a file's extension, so another extension is a UsageError too.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <lacuna/io/mesh_output.hpp>

namespace lacuna {

/// Dense arrays with 1 to 3 axes, which are x, y and z. There is one more point than there are cells along each axis.
struct GridOutput {
  std::vector<NamedValues> point_values{};
  std::vector<NamedValues> cell_values{};
  /// Where the first point is, which is the lowest corner of the first cell.
  std::array<double, 3> origin{};
  /// The sides of a cell. Those beyond the arrays' axes are ignored.
  std::array<double, 3> spacing{1, 1, 1};
};

/// Saves a mesh or particles as an unstructured grid, in a `.vtu` file.
LACUNA_EXPORT void write_vtu(const std::filesystem::path& path, const MeshOutput& mesh);

/// Saves dense arrays as image data, in a `.vti` file.
LACUNA_EXPORT void write_vti(const std::filesystem::path& path, const GridOutput& grid);

/// Frames in time, which a viewer opens as one `.pvd` file. The frames of `run.pvd` lie beside it, as `run_00000.vtu`
/// and so on. The `.pvd` file is replaced after each frame, so it can be opened while the program runs. One thread may
/// use a series at a time.
class LACUNA_EXPORT VtkSeries {
 public:
  /// Writes nothing yet.
  explicit VtkSeries(const std::filesystem::path& path);

  /// Each adds a frame. Throws UsageError unless the time is later than that of the last frame, and the frame is of
  /// the same kind. After any error, the series is as it was.
  void write_vtu(double time, const MeshOutput& mesh);
  void write_vti(double time, const GridOutput& grid);

 private:
  void add_frame(double time, const std::string& extension,
                 const std::function<void(const std::filesystem::path&)>& write);

  std::filesystem::path path_;
  std::string extension_;  // of the frames
  std::string entries_;    // the lines that list the frames
  int frames_ = 0;
  double last_time_ = 0;
};

}  // namespace lacuna
