#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

namespace lacuna::detail {

/// Holds the objects of `lasting` for one trace, and reuses its memory for the next.
class TraceMemory {
 public:
  void reset() { chunk_ = used_ = 0; }

  void* allocate(std::size_t bytes, std::size_t alignment) {
    constexpr std::size_t chunk_bytes = 16 << 10;
    for (;; ++chunk_, used_ = 0) {
      if (chunk_ == chunks_.size()) chunks_.emplace_back(std::max(chunk_bytes, bytes + alignment));
      void* start = chunks_[chunk_].data() + used_;
      std::size_t left = chunks_[chunk_].size() - used_;
      if (std::align(alignment, bytes, start, left) == nullptr) continue;
      used_ = chunks_[chunk_].size() - left + bytes;
      return start;
    }
  }

 private:
  std::vector<std::vector<std::byte>> chunks_;
  std::size_t chunk_ = 0;
  std::size_t used_ = 0;  // bytes of the current chunk
};

}  // namespace lacuna::detail
