#include "core/gpu/block_cache.hpp"

#include <algorithm>
#include <bit>

#include "core/memory.hpp"

namespace lacuna::detail {
namespace {

/// Sizes that drift from step to step, such as a block list's, mostly stay within one class. Small sizes are kept
/// tight, so that a sanitizer sees an overrun, but are whole words, since an atomic on a byte works on a word.
std::int64_t size_class(std::int64_t bytes) {
  constexpr std::int64_t largest_tight = 4096;
  const auto step = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(bytes) / 16);
  return round_up(bytes, bytes <= largest_tight ? sizeof(std::uint32_t) : std::min(step, huge_page_bytes));
}

}  // namespace

std::byte* BlockCache::take(Stream& stream, std::int64_t bytes) {
  if (bytes > stream.properties().memory) return nullptr;
  bytes = size_class(bytes);
  if (const auto found = std::ranges::find(blocks_, bytes, &Block::bytes); found != blocks_.end()) {
    std::byte* memory = found->memory;
    blocks_.erase(found);
    kept_ -= bytes;
    return memory;
  }
  if (std::byte* memory = stream.allocate(bytes)) return memory;
  trim(stream, 0);
  return stream.allocate(bytes);
}

void BlockCache::give_back(Stream& stream, std::byte* memory, std::int64_t bytes) noexcept {
  const std::int64_t most_bytes = stream.properties().memory / 16;
  if (bytes > most_bytes) return stream.release(memory);
  try {
    blocks_.push_front({memory, size_class(bytes)});
  } catch (const std::bad_alloc&) {
    return stream.release(memory);
  }
  kept_ += blocks_.front().bytes;
  constexpr std::size_t most_blocks = 256;
  trim(stream, std::min(most_bytes, kept_ - (blocks_.size() > most_blocks ? 1 : 0)));
}

void BlockCache::trim(Stream& stream, std::int64_t bytes) noexcept {
  for (; kept_ > bytes; blocks_.pop_back()) {
    stream.release(blocks_.back().memory);
    kept_ -= blocks_.back().bytes;
  }
}

}  // namespace lacuna::detail
