// The container format of a VDB file: a header, then for each grid a short description and its data.
#pragma once

#include <openvdb/io/Archive.h>
#include <openvdb/io/GridDescriptor.h>

#include <map>

#include "io/input_file.hpp"
#include "io/vdb/grid_types.hpp"
#include "io/vdb/reservation.hpp"

namespace lacuna::detail {

/// OpenVDB's own File does not notice when a file ends early, and gives up on a whole file if it does not know the type
/// of one grid. This class has neither fault. Every failure is a FileError, a MemoryError or std::bad_alloc.
class InputArchive : openvdb::io::Archive {
 public:
  struct Entry {
    openvdb::io::GridDescriptor descriptor;
    const GridType* type = nullptr;  ///< null if no field can hold it
    int namesakes_before = 0;

    [[nodiscard]] std::string numbered_name() const;
  };

  /// Lists the grids, and checks that each is there in full.
  explicit InputArchive(const std::filesystem::path& path);
  InputArchive(const InputArchive&) = delete;
  InputArchive& operator=(const InputArchive&) = delete;

  [[nodiscard]] const InputFile& file() const { return file_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const openvdb::MetaMap& metadata() const { return metadata_; }

  /// The position of the grid that `name` selects, as in VdbReadOptions. The grid's values must be of type `element`.
  [[nodiscard]] int find(std::string_view name, ElementType element) const;
  /// The grid's memory is added to `reservation` before it is decoded.
  [[nodiscard]] openvdb::GridBase::ConstPtr read(int position, Reservation& reservation);

 private:
  void read_file_header();
  void list_next_grid();
  void pass_over(const Entry& entry);
  /// Stops at the start of the grid's tree, if the grid has a tree of its own.
  [[nodiscard]] openvdb::GridBase::Ptr read_grid_header(const Entry& entry);
  void decode_halves(openvdb::GridBase& grid, const GridType& type);
  [[nodiscard]] const Entry& owner_of_tree(const Entry& entry) const;
  [[nodiscard]] std::string describe_grids() const;

  template <class Work>
  auto explain_failures(Work work);

  openvdb::io::StreamMetadata::Ptr stream_metadata_;  // the stream holds the address of this pointer
  InputFile file_;
  openvdb::MetaMap metadata_;
  std::vector<Entry> entries_;
  std::map<std::string, int> name_counts_;
};

/// Writes a file of these grids, with the offsets that let a reader load it lazily. `bytes` must be able to seek.
void encode_archive(const openvdb::GridCPtrVec& grids, const openvdb::MetaMap& metadata, std::streambuf& bytes);

}  // namespace lacuna::detail
