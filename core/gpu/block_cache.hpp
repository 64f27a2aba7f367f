#pragma once

#include <list>

#include "core/gpu/stream.hpp"

namespace lacuna::detail {

/// Keeps freed device memory for the next allocation of the same size, since the driver's own calls wait for the GPU.
/// Queued work may still use a freed block. That is safe, because the next user's work is queued behind it.
class BlockCache {
 public:
  /// Null if the GPU has too little left.
  [[nodiscard]] std::byte* take(Stream& stream, std::int64_t bytes);
  void give_back(Stream& stream, std::byte* memory, std::int64_t bytes) noexcept;
  /// Returns the oldest blocks to the driver until at most `bytes` are kept.
  void trim(Stream& stream, std::int64_t bytes) noexcept;
  [[nodiscard]] std::int64_t bytes_kept() const { return kept_; }

 private:
  struct Block {
    std::byte* memory;
    std::int64_t bytes;
  };

  std::list<Block> blocks_;  // the newest first
  std::int64_t kept_ = 0;
};

}  // namespace lacuna::detail
