#include "core/text/line_writer.hpp"

#include <zlib.h>

#include <vector>

namespace lacuna::detail {

LineWriter::LineWriter(const std::filesystem::path& path) : file_(path) {
  if (path.extension() != ".gz") return;
  stream_ = std::make_unique<z_stream>();
  constexpr int gzip_window = MAX_WBITS + 16;
  constexpr int default_memory_level = 8;
  if (deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, default_memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    fail<MemoryError>("there is no memory left to compress '{}'", path.string());
  }
}

LineWriter::~LineWriter() {
  if (stream_) deflateEnd(stream_.get());
}

void LineWriter::flush(bool is_last) {
  if (stream_) {
    std::vector<char> packed(chunk_bytes);
    stream_->next_in = reinterpret_cast<Bytef*>(text_.data());
    stream_->avail_in = text_.size();
    do {
      stream_->next_out = reinterpret_cast<Bytef*>(packed.data());
      stream_->avail_out = packed.size();
      if (deflate(stream_.get(), is_last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_ERROR) bug("zlib refused its own stream");
      file_.stream().write(packed.data(), std::ssize(packed) - stream_->avail_out);
    } while (stream_->avail_out == 0);
  } else {
    file_.stream().write(text_.data(), std::ssize(text_));
  }
  text_.clear();
}

void LineWriter::commit() {
  flush(/*is_last=*/true);
  file_.commit();
}

}  // namespace lacuna::detail
