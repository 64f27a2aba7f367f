#pragma once

#include <algorithm>
#include <streambuf>
#include <string_view>
#include <vector>

#include "core/memory.hpp"

namespace lacuna::detail {

/// The bytes of a file, in memory that counts against a budget. OpenVDB goes back to fill in its offsets, which the
/// caller's stream may not allow. They are kept in pieces, so that growing copies nothing.
class EncodedFile final : public std::streambuf {
 public:
  explicit EncodedFile(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {}

  [[nodiscard]] std::vector<std::string_view> pieces() const {
    std::vector<std::string_view> views;
    for (std::int64_t first = 0; first < size_; first += piece_bytes)
      views.emplace_back(pieces_[first / piece_bytes].data(), std::min(piece_bytes, size_ - first));
    return views;
  }

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    for (const char* const end = bytes + count; bytes != end;) {
      if (position_ / piece_bytes == std::ssize(pieces_)) pieces_.emplace_back(budget_, piece_bytes, "encoding a file");
      const std::int64_t offset = position_ % piece_bytes;
      const std::int64_t length = std::min(end - bytes, piece_bytes - offset);
      std::copy_n(bytes, length, pieces_[position_ / piece_bytes].data() + offset);
      bytes += length;
      position_ += length;
    }
    size_ = std::max(size_, position_);
    return count;
  }

  int_type overflow(int_type letter) override {
    const char byte = traits_type::to_char_type(letter);
    if (letter != traits_type::eof()) xsputn(&byte, 1);
    return traits_type::not_eof(letter);
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override {
    return seekpos(offset + (from == std::ios::beg ? 0 : from == std::ios::cur ? position_ : size_), mode);
  }

  pos_type seekpos(pos_type position, std::ios::openmode /*mode*/) override {
    if (position < 0 || position > size_) return -1;
    position_ = position;
    return position;
  }

 private:
  static constexpr std::int64_t piece_bytes = 256 << 10;

  std::shared_ptr<MemoryBudget> budget_;
  std::vector<Buffer<char>> pieces_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace lacuna::detail
