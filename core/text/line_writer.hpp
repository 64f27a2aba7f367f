#pragma once

#include <iterator>
#include <memory>

#include "core/fail.hpp"
#include "core/platform/output_file.hpp"

struct z_stream_s;

namespace lacuna::detail {

/// Text on its way to a file, through gzip if the name ends in ".gz". Without a `commit`, the file stays as it was.
class LACUNA_EXPORT LineWriter {
 public:
  explicit LineWriter(const std::filesystem::path& path);
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter();

  template <class Format, class... Arguments>
  void print(const Format& format, const Arguments&... arguments) {
    fmt::format_to(fmt::appender(text_), format, arguments...);
    if (text_.size() >= chunk_bytes) flush(/*is_last=*/false);
  }

  void commit();

 private:
  static constexpr std::size_t chunk_bytes = 1 << 16;

  void flush(bool is_last);

  OutputFile file_;
  fmt::memory_buffer text_;
  std::unique_ptr<z_stream_s> stream_;  // null unless the text is compressed
};

}  // namespace lacuna::detail
