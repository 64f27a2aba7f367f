// The container format of a VDB file: a header, then for each grid a short description and its data.
#pragma once

#include <openvdb/io/Archive.h>
#include <openvdb/io/GridDescriptor.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace lacuna::detail {

/// OpenVDB's own File does not notice when a file ends early, and gives up on a whole file if it does not know the
/// type of one grid. This does neither. Every failure is a FileError, or std::bad_alloc.
class InputArchive : openvdb::io::Archive {
 public:
  /// Lists the grids, and checks that each is there in full.
  explicit InputArchive(std::filesystem::path path);
  InputArchive(const InputArchive&) = delete;
  InputArchive& operator=(const InputArchive&) = delete;

  /// The grid that `name` selects, as in VdbReadOptions. It must have the given OpenVDB type.
  [[nodiscard]] openvdb::GridBase::ConstPtr read(std::string_view name, const std::string& type);

 private:
  struct Entry {
    openvdb::io::GridDescriptor descriptor;
    int namesakes_before = 0;
    openvdb::GridBase::Ptr grid{};  // once it has been read

    [[nodiscard]] std::string numbered_name() const;
  };

  void open();
  void read_file_header();
  void list_next_grid();
  [[nodiscard]] std::string read_string();
  void skip_metadata();
  void check_string_lengths(const openvdb::io::GridDescriptor& descriptor);
  [[nodiscard]] Entry& select(std::string_view name, const std::string& type);
  const openvdb::GridBase::Ptr& load(Entry& entry);
  [[nodiscard]] std::string describe_grids() const;

  template <class Work>
  void explain_failures(Work work);
  [[noreturn]] void refuse(std::string_view reason) const;

  std::filesystem::path path_;
  std::int64_t size_ = 0;
  std::vector<char> buffer_;
  openvdb::io::StreamMetadata::Ptr stream_metadata_;  // the stream holds the address of this pointer
  std::ifstream stream_;
  std::vector<Entry> entries_;
};

/// An empty grid of an OpenVDB type. This uses the code in OpenVDB's library, where naming a constructor would
/// compile all of it again.
openvdb::GridBase::Ptr make_grid(const std::string& type);

/// The bytes of a file that holds `grid`, with the offsets that let a reader load it lazily.
std::string encode_archive(const openvdb::GridBase::ConstPtr& grid);

}  // namespace lacuna::detail
