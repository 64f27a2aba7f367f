#pragma once

#include "snode/structure/structure.hpp"

namespace lacuna::detail {

/// The slots of a hash node, on either device: an open-addressed table with linear probing, at most half full. Compiled
/// code probes it too. An empty entry has block 0, the background, so a probe always ends at the block to read.
struct HashScheme {
  struct Entry {
    Cell cell;
    BlockNumber block;
  };

  /// What a probe needs. It never changes once it is published, except for the entries.
  struct View {
    Entry* entries;
    std::uint64_t last;  ///< one less than the size, which is a power of two
  };

  /// Where a probe starts, before reduction modulo the table's size. `Word` is a `uint64_t`, or an expression for one.
  template <class Word>
  static Word scramble(std::span<const Word> coordinates) {
    Word hash = coordinates[0] * odd;
    for (const Word& coordinate : coordinates.subspan(1)) hash = stir(hash, coordinate);
    return finish(hash);
  }

  /// The same for the first `axes` coordinates of a cell.
  static constexpr std::uint64_t scramble(const Cell& cell, int axes) {
    std::uint64_t hash = 0;
    for (int axis = 0; axis < max_axes; ++axis) hash = axis < axes ? stir<std::uint64_t>(hash, cell[axis]) : hash;
    return finish(hash);
  }

 private:
  static constexpr std::int64_t odd = 0x2545'f491'4f6c'dd1d;

  template <class Word>
  static constexpr Word stir(const Word& hash, const Word& coordinate) {
    return ((hash ^ (hash >> 29)) + coordinate) * odd;
  }

  template <class Word>
  static constexpr Word finish(const Word& hash) {
    return ((hash ^ (hash >> 29)) * odd) >> 32;
  }
};

}  // namespace lacuna::detail
