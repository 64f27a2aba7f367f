// A brick is a small box of cells with one bit for each. Its shape depends only on the number of axes, so sets of cells
// from any two layouts can be combined word by word. What is constexpr here runs on the GPU too.
#pragma once

#include "snode/bulk/region.hpp"
#include "snode/structure/bits.hpp"

namespace lacuna::detail {

struct BrickMask {
  static constexpr int word_count = 8;
  std::array<std::uint64_t, word_count> words{};

  template <class Word>
  static constexpr BrickMask from(Word word) {
    BrickMask mask;
    for (int index = 0; index < word_count; ++index) mask.words[index] = word(index);
    return mask;
  }

  constexpr BrickMask operator|(const BrickMask& other) const {
    return from([&](int n) { return words[n] | other.words[n]; });
  }
  constexpr BrickMask operator&(const BrickMask& other) const {
    return from([&](int n) { return words[n] & other.words[n]; });
  }
  constexpr BrickMask operator~() const {
    return from([&](int n) { return ~words[n]; });
  }

  [[nodiscard]] constexpr bool any() const {
    std::uint64_t all = 0;
    for (const std::uint64_t word : words) all |= word;
    return all != 0;
  }

  /// The lowest bit that is set. There must be one.
  [[nodiscard]] constexpr int first() const {
    int index = 0;
    while (words[index] == 0) ++index;
    return index * Bits::word_bits + lowest_bit(words[index]);
  }
};

struct Brick {
  Cell key;  ///< the brick's index among the equal boxes that fill space
  BrickMask mask;
};

/// Calls `visit(k)` for each bit k that is set.
template <class Visit>
constexpr void for_each_bit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(lowest_bit(bits));
}

/// Calls `visit(offset, length)` to cover `count` cells, at most a word's worth at a time.
template <class Visit>
void for_each_word(std::int64_t count, Visit visit) {
  for (std::int64_t offset = 0; offset < count; offset += Bits::word_bits) {
    visit(offset, static_cast<int>(std::min<std::int64_t>(count - offset, Bits::word_bits)));
  }
}

/// Part of a row of cells, which lies in one word of a brick.
struct WordRun {
  std::int64_t index;  ///< of the first cell, in its container
  int word;
  int shift;
  int length;

  [[nodiscard]] constexpr std::uint64_t bits_of(const BrickMask& mask) const {
    return mask.words[word] >> shift & Bits::lowest(length);
  }
};

/// Calls `visit(WordRun)` to cover `cells`, which lie in both a container and a brick.
template <class Visit>
constexpr void for_each_word_run(const Region& cells, const Region& container, const Region& brick, Visit visit) {
  const Rows rows(cells, container, brick);
  rows.for_each([&](std::int64_t index, std::int64_t first_bit) {
    const auto end = static_cast<unsigned>(first_bit + rows.length());
    for (auto bit = static_cast<unsigned>(first_bit); bit < end;) {
      const int shift = static_cast<int>(bit % Bits::word_bits);
      const int length = std::min(static_cast<int>(end - bit), Bits::word_bits - shift);
      visit(WordRun{index + bit - first_bit, static_cast<int>(bit / Bits::word_bits), shift, length});
      bit += length;
    }
  });
}

/// With one axis a brick is a single word. With more, the first axis picks the word and the others lie within it.
class BrickShape {
 public:
  explicit BrickShape(int axes) : axes_(axes) {
    constexpr std::array<Cell, max_axes> shapes{{{64, 1, 1, 1}, {8, 64, 1, 1}, {8, 8, 8, 1}, {8, 4, 4, 4}}};
    extents_ = shapes[axes - 1];
    for (int axis = axes - 1, stride = 1; axis >= 0; stride *= extents_[axis--]) {
      strides_[axis] = stride;
      for (int bit = 0; bit < Bits::word_bits; bit += stride * extents_[axis]) {
        first_layers_[axis] |= Bits::lowest(stride) << bit;
      }
    }
  }

  [[nodiscard]] constexpr int axes() const { return axes_; }
  [[nodiscard]] constexpr const Cell& extents() const { return extents_; }
  [[nodiscard]] constexpr Region region(const Cell& key) const { return Region::tile(widen(key), extents_); }

  [[nodiscard]] constexpr Point cell(const Cell& key, int bit) const {
    return for_axes<std::int64_t>([&](int axis) {
      return std::int64_t{key[axis]} * extents_[axis] + (bit >> lowest_bit(strides_[axis]) & (extents_[axis] - 1));
    });
  }

  /// The key of the brick that holds a cell, and the cell's bit in that brick. `cell` is the inverse.
  [[nodiscard]] constexpr Cell key_of(const Point& cell) const {
    return for_axes<int>([&](int axis) { return cell[axis] >> lowest_bit(extents_[axis]); });
  }
  [[nodiscard]] constexpr int bit_of(const Point& cell) const {
    int bit = 0;
    for (int axis = 0; axis < max_axes; ++axis)
      bit += static_cast<int>(cell[axis] & (extents_[axis] - 1)) * strides_[axis];
    return bit;
  }

  /// The cells of a brick that are in the region.
  [[nodiscard]] constexpr BrickMask within(const Cell& key, const Region& cells) const {
    const Region brick = region(key);
    const Region shared = brick & cells;
    BrickMask mask;
    if (shared.empty()) return mask;
    for_each_word_run(shared, brick, brick,
                      [&](const WordRun& run) { mask.words[run.word] |= Bits::lowest(run.length) << run.shift; });
    return mask;
  }

  /// Only the cells at `from` along the axis, moved to `to`.
  [[nodiscard]] constexpr BrickMask move_layer(const BrickMask& mask, int axis, int from, int to) const {
    const int stride = strides_[axis];
    if (stride == Bits::word_bits) return BrickMask::from([&](int n) { return n == to ? mask.words[from] : 0; });
    const std::uint64_t layer = first_layers_[axis];
    return BrickMask::from([&](int n) { return (mask.words[n] >> from * stride & layer) << to * stride; });
  }

  /// The cells of the same brick that are next to a cell of `mask` along the axis.
  [[nodiscard]] constexpr BrickMask beside(const BrickMask& mask, int axis) const {
    const int stride = strides_[axis];
    const auto& words = mask.words;
    if (stride == Bits::word_bits) {
      return {{words[1], words[0] | words[2], words[1] | words[3], words[2] | words[4], words[3] | words[5],
               words[4] | words[6], words[5] | words[7], words[6]}};
    }
    const std::uint64_t later = ~first_layers_[axis];
    return BrickMask::from([&](int n) { return (words[n] << stride & later) | (words[n] & later) >> stride; });
  }

 private:
  int axes_;
  Cell extents_{};
  Cell strides_{1, 1, 1, 1};
  std::array<std::uint64_t, max_axes> first_layers_{};
};

}  // namespace lacuna::detail
