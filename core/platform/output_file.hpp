#pragma once

#include <filesystem>
#include <fstream>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// A file that appears whole or not at all. The bytes go to a temporary beside it, which `commit` moves into place;
/// without a commit, whatever was at the path stays as it was. Every failure is a FileError.
///
/// The temporary has no name until the commit, so a kill leaves nothing. Where the file system cannot do that, it is
/// `.lacuna-HOST-N.partial`, and is locked while its writer lives. Each OutputFile removes the unlocked ones beside it.
///
/// A device or a pipe, such as /dev/stdout, cannot be replaced and is written directly.
class LACUNA_EXPORT OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// A binary stream in the classic locale.
  [[nodiscard]] std::ostream& stream() { return stream_; }

  /// Gets the bytes onto the disk. Call it on each of several files before committing any.
  void finish();
  void commit();

 private:
  /// Returns false if the file system has no such files.
  bool open_unnamed_temporary();
  void open_named_temporary();
  void name_temporary();
  void close_temporary();
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  std::filesystem::path target_;     // path_ with links resolved
  std::filesystem::path temporary_;  // empty while it has no name
  int descriptor_ = -1;              // of the temporary; it holds the lock
  std::ofstream stream_;
  bool finished_ = false;
};

}  // namespace lacuna::detail
