// What saving and restoring share. docs/files.md defines the format.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail::restart {

/// The first and the last bytes reveal a file that was damaged by a transfer in text mode.
inline constexpr std::string_view signature{"\x89LCTREE\r\n\x1a\n\0", 12};
inline constexpr std::uint32_t latest_version = 3;
inline constexpr std::int64_t checksum_bytes = sizeof(std::uint64_t);

/// The state of a hash node's cell.
enum class Slot : std::uint8_t { interior, active };

inline bool is_saved(const FieldInfo& field) { return field.role == Role::value; }
inline bool has_interior(const FieldInfo& field) { return field.constants[0] != field.constants[1]; }
inline bool is_lengths(const Structure& structure, int field) {
  return std::ranges::count(structure.nodes, field, &NodeInfo::lengths) > 0;
}

class Checksum {
 public:
  Checksum() { XXH3_64bits_reset(&state_); }
  void add(std::string_view bytes) { XXH3_64bits_update(&state_, bytes.data(), bytes.size()); }
  /// Goes on from the checksum of another process, where xxHash's constants have another address.
  void resume(const Checksum& other) {
    const unsigned char* const constants = state_.extSecret;
    state_ = other.state_;
    state_.extSecret = constants;
  }
  [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

/// A bit for each cell that a node has in one block, as the file holds them.
class BitList {
 public:
  explicit BitList(std::int64_t count) : count_(count), words_(divide_up(count, Bits::word_bits)) {}

  [[nodiscard]] bool test(std::int64_t index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
  void set(std::int64_t index) { words_[index / 64] |= std::uint64_t{1} << index % 64; }
  [[nodiscard]] std::span<char> bytes() {
    return {reinterpret_cast<char*>(words_.data()), static_cast<std::size_t>(divide_up(count_, 8))};
  }

  template <class Visit>
  void for_each_set(Visit visit) {
    Bits(words_.data(), 0).for_each_set(count_, visit);
  }

 private:
  std::int64_t count_;
  std::vector<std::uint64_t> words_;
};

/// The active cells that a node has in one block, as runs.
struct ActiveCells {
  struct Run {
    std::int64_t begin;
    std::int64_t end;
  };

  std::vector<Run> runs;

  static ActiveCells of(BitList& bits);
  /// All the cells of a child that lie in these cells, each of which holds `cells` of the child's.
  [[nodiscard]] ActiveCells divided(std::int64_t cells) const;
  [[nodiscard]] bool contains(const ActiveCells& other) const;

  /// Calls `visit(index)` for each of the `count` cells that is not active.
  template <class Visit>
  void for_each_other(std::int64_t count, Visit visit) const {
    std::int64_t index = 0;
    for (const Run& run : runs) {
      while (index < run.begin) visit(index++);
      index = run.end;
    }
    while (index < count) visit(index++);
  }
};

}  // namespace lacuna::detail::restart
