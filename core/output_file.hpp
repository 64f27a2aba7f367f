#pragma once

#include <filesystem>
#include <fstream>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// A file that appears whole or not at all. The bytes go to a temporary beside it, which `commit` moves into place;
/// without a commit, whatever was at the path stays as it was. Every failure is a FileError.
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
  void create_temporary();
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // path_ with links resolved
  std::filesystem::path temporary_;
  std::ofstream stream_;
  bool finished_ = false;
};

}  // namespace lacuna::detail
