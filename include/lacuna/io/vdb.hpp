// OpenVDB files.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include <lacuna/core/array.hpp>
#include <lacuna/io/volume.hpp>

namespace lacuna {

namespace detail {

class InputArchive;

using VdbValues =
    std::tuple<float, double, std::int32_t, std::int64_t, bool, Eigen::Vector3f, Eigen::Vector3d, Eigen::Vector3i>;

template <class T, class... Values>
constexpr bool is_among(const std::tuple<Values...>* /*values*/) {
  return (std::same_as<T, Values> || ...);
}

}  // namespace detail

/// `float`, `double`, `int32_t`, `int64_t`, `bool`, `Eigen::Vector3f`, `Vector3d` or `Vector3i`.
template <class T>
concept VdbValue = detail::is_among<T>(static_cast<detail::VdbValues*>(nullptr));

template <VdbValue T>
struct VdbReadOptions {
  /// The grid's name. Where several share one, "density[1]" is the second and "density" the first. If empty, the first
  /// grid that holds a `T` is read.
  std::string grid{};
  PlaceFields<T> place_fields{};
  OtherInactive other_inactive = OtherInactive::refuse;
};

/// What a file's index says of a grid.
struct VdbGrid {
  std::string name;
  /// OpenVDB's name for the values, such as "float", "vec3s" or, for points, "ptdataidx32".
  std::string type;
  /// Whether the values are stored as floats of 16 bits.
  bool is_half = false;
  /// False for a grid that no field can hold.
  bool is_readable = false;
};

/// A file that is open for reading. One thread may use it, or a copy of it, at a time.
class LACUNA_EXPORT VdbFile {
 public:
  /// Lists the grids. Throws FileError if the file cannot be read or is cut short.
  explicit VdbFile(const std::filesystem::path& path);

  [[nodiscard]] std::vector<VdbGrid> grids() const;
  /// The metadata of the file as a whole.
  [[nodiscard]] VolumeMetadata metadata() const;

  /// Loads one grid into a layout like OpenVDB's tree: `hash().pointer(32).pointer(16).bitmasked(8)`. Active tiles
  /// become active cells.
  ///
  /// Throws FileError if the grid is missing, is damaged or would lose inactive values, and MemoryError if it would
  /// pass the memory limit.
  template <VdbValue T = float>
  [[nodiscard]] Volume<T> read(Context& context, const VdbReadOptions<T>& options = {}) const {
    return read_at<T>(context, find(options.grid, detail::ElementTraits<T>::type), options.place_fields,
                      options.other_inactive);
  }

  /// Loads `grids()[position]` with whatever type it has, and calls `visitor` with that Volume. Returns false, and does
  /// nothing, if the grid is not readable.
  template <class Visitor>
  bool visit(Context& context, int position, Visitor&& visitor,
             OtherInactive other_inactive = OtherInactive::refuse) const {
    return [&]<class... T>(std::tuple<T...>* /*values*/) {
      return ((holds(position, detail::ElementTraits<T>::type) &&
               (visitor(read_at<T>(context, position, {}, other_inactive)), true)) ||
              ...);
    }(static_cast<detail::VdbValues*>(nullptr));
  }

 private:
  [[nodiscard]] int find(const std::string& name, detail::ElementType type) const;
  [[nodiscard]] bool holds(int position, detail::ElementType type) const;
  template <class T>
  [[nodiscard]] Volume<T> read_at(Context& context, int position, const PlaceFields<T>& place_fields,
                                  OtherInactive other_inactive) const;

  std::shared_ptr<detail::InputArchive> archive_;
};

/// Opens a file and reads one grid. Safe from several threads.
template <VdbValue T = float>
[[nodiscard]] Volume<T> read_vdb(Context& context, const std::filesystem::path& path,
                                 const VdbReadOptions<T>& options = {}) {
  return VdbFile(path).read(context, options);
}

/// A field of any layout, or an array, to be saved as one grid of a file.
class VdbOutput {
 public:
  template <VdbValue T>
  VdbOutput(const Field<T, 3>& values, VolumeHeader header = {})
      : state_{detail::Internals::of(values), std::move(header)} {}
  template <VdbValue T>
  VdbOutput(const Volume<T>& volume) : VdbOutput(volume.values, volume.header) {}
  /// Element (i, j, k) becomes the active cell (i, j, k). The background is 0 or, in a level set, the largest distance.
  template <VdbValue T>
  VdbOutput(const Array<T, 3>& values, VolumeHeader header = {})
      : state_{detail::Internals::of(values), std::move(header)} {}

 private:
  friend detail::Internals;
  struct {
    std::variant<detail::FieldHandle, detail::ArrayHandle> values;
    VolumeHeader header;
  } state_;
};

/// Saves fields as grids, in which each cell has the same value and activity. Names may repeat or be empty. The file
/// appears whole or not at all. Throws FileError, UsageError for a dead field, or MemoryError: OpenVDB's copy and the
/// encoded bytes count against the limit. No thread may be changing the fields' trees.
LACUNA_EXPORT void write_vdb(const std::filesystem::path& path, const std::vector<VdbOutput>& grids,
                             const VolumeMetadata& metadata = {});

/// The same bytes, to a stream that need not be able to seek.
LACUNA_EXPORT void write_vdb(std::ostream& stream, const std::vector<VdbOutput>& grids,
                             const VolumeMetadata& metadata = {});

template <VdbValue T>
void write_vdb(const std::filesystem::path& path, const Field<T, 3>& values, const VolumeHeader& header = {}) {
  write_vdb(path, {VdbOutput(values, header)});
}

template <VdbValue T>
void write_vdb(std::ostream& stream, const Field<T, 3>& values, const VolumeHeader& header = {}) {
  write_vdb(stream, {VdbOutput(values, header)});
}

template <VdbValue T>
void write_vdb(const std::filesystem::path& path, const Array<T, 3>& values, const VolumeHeader& header = {}) {
  write_vdb(path, {VdbOutput(values, header)});
}

template <VdbValue T>
void write_vdb(std::ostream& stream, const Array<T, 3>& values, const VolumeHeader& header = {}) {
  write_vdb(stream, {VdbOutput(values, header)});
}

}  // namespace lacuna
