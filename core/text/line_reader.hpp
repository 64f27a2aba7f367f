#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/fail.hpp"

struct gzFile_s;

namespace lacuna::detail {

/// The lines of a text file, which may be compressed with gzip and may end its lines in LF, CR LF or CR. Binary data
/// may lie between the lines.
class LACUNA_EXPORT LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);

  /// The next line without its ending, valid until the next call; or nothing at the end of the file.
  std::optional<std::string_view> next();

  /// Up to `count` of the bytes that come next, which stay unread. They are valid until the next call.
  std::string_view peek(std::size_t count);
  /// Throws FileError if the file ends first.
  void read_bytes(void* target, std::size_t count);
  /// Moves past the next place that has these bytes. Returns false if there is none.
  bool skip_past(std::string_view bytes);

  /// The number of the last line read.
  [[nodiscard]] std::int64_t line() const { return line_; }

  /// Throws FileError, naming the file and the last line read or, once there has been binary data, the byte.
  template <class... Arguments>
  [[noreturn]] void reject(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    reject_at(line_, fmt::format(cause, std::forward<Arguments>(arguments)...));
  }
  [[noreturn]] void reject_at(std::int64_t line, std::string_view cause) const;

 private:
  /// Keeps what is unread and appends to it. Returns false at the end of the file.
  bool read_more();

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  std::size_t next_ = 0;
  std::int64_t line_ = 0;
  std::int64_t bytes_before_buffer_ = 0;
  bool has_read_binary_ = false;
};

}  // namespace lacuna::detail
