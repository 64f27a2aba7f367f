// Masks as arrays of 64-bit words. Tests and sets are atomic, since neighbouring bits belong to other threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

namespace lacuna::detail {

class Bits {
 public:
  static constexpr int word_bits = 64;

  /// A word with its lowest 1 to 64 bits set.
  static constexpr std::uint64_t lowest(int count) { return ~std::uint64_t{0} >> (word_bits - count); }

  /// Bit 0 of this view is bit `first` of the words.
  Bits(std::uint64_t* words, std::int64_t first) : words_(words), first_(first) {}

  [[nodiscard]] bool test(std::int64_t index) const { return (load(first_ + index) & bit(first_ + index)) != 0; }

  /// Returns whether the bit was clear.
  bool set(std::int64_t index) const {
    if (test(index)) return false;
    word(first_ + index).fetch_or(bit(first_ + index), std::memory_order_relaxed);
    return true;
  }

  /// Sets bit `index + k` for each bit k of `bits`, and returns whether any was clear.
  bool set(std::int64_t index, std::uint64_t bits) const {
    const auto set_in_word = [&](std::int64_t position, std::uint64_t part) {
      if (part == 0 || (part & ~load(position)) == 0) return false;
      word(position).fetch_or(part, std::memory_order_relaxed);
      return true;
    };
    const std::int64_t shift = (first_ + index) % word_bits;
    const bool low = set_in_word(first_ + index, bits << shift);
    return (shift != 0 && set_in_word(first_ + index + word_bits, bits >> (word_bits - shift))) || low;
  }

  /// Bits `index` to `index + count` as one word. The count is from 1 to 64.
  [[nodiscard]] std::uint64_t get(std::int64_t index, int count) const {
    const std::int64_t shift = (first_ + index) % word_bits;
    const std::uint64_t high = shift + count > word_bits ? load(first_ + index + word_bits) << (word_bits - shift) : 0;
    return (load(first_ + index) >> shift | high) & lowest(count);
  }

  /// Clears bit `index + k` for each bit k of `bits`.
  void reset(std::int64_t index, std::uint64_t bits) const {
    const std::int64_t shift = (first_ + index) % word_bits;
    const std::uint64_t high = shift == 0 ? 0 : bits >> (word_bits - shift);
    word(first_ + index).fetch_and(~(bits << shift), std::memory_order_relaxed);
    if (high != 0) word(first_ + index + word_bits).fetch_and(~high, std::memory_order_relaxed);
  }

  /// Clears the first `count` bits, and returns whether any was set.
  bool clear(std::int64_t count) const {
    bool any = false;
    for_each_word(count, [&](std::int64_t position, std::uint64_t set_bits) {
      if (set_bits == 0) return;
      word(position).fetch_and(~set_bits, std::memory_order_relaxed);
      any = true;
    });
    return any;
  }

  [[nodiscard]] std::int64_t count_set(std::int64_t count) const {
    std::int64_t total = 0;
    for_each_word(count, [&](std::int64_t, std::uint64_t set_bits) { total += std::popcount(set_bits); });
    return total;
  }

  /// Copies the first `count` bits to the start of `target`. The rest of its last word is unspecified.
  void copy_to(std::uint64_t* target, std::int64_t count) const {
    const std::int64_t shift = first_ % word_bits;
    for (std::int64_t done = 0; done < count; done += word_bits) {
      const std::uint64_t high = shift == 0 ? 0 : load(first_ + done + word_bits) << (word_bits - shift);
      *target++ = load(first_ + done) >> shift | high;
    }
  }

  /// The word that holds bit 0, for a caller that has whole words to itself.
  [[nodiscard]] std::uint64_t* words() const { return words_ + first_ / word_bits; }

  /// Calls `visit(index)` for each set bit among the first `count`, in order.
  template <class Visit>
  void for_each_set(std::int64_t count, Visit visit) const {
    for_each_word(count, [&](std::int64_t position, std::uint64_t set_bits) {
      for (; set_bits != 0; set_bits &= set_bits - 1) visit(position + std::countr_zero(set_bits) - first_);
    });
  }

 private:
  static std::uint64_t bit(std::int64_t position) { return std::uint64_t{1} << (position % word_bits); }
  [[nodiscard]] std::atomic_ref<std::uint64_t> word(std::int64_t position) const {
    return std::atomic_ref(words_[position / word_bits]);
  }
  [[nodiscard]] std::uint64_t load(std::int64_t position) const {
    return word(position).load(std::memory_order_relaxed);
  }

  /// Calls `visit(position of the word's bit 0, the word's set bits within the range)`.
  template <class Visit>
  void for_each_word(std::int64_t count, Visit visit) const {
    const std::int64_t end = first_ + count;
    for (std::int64_t position = first_ - first_ % word_bits; position < end; position += word_bits) {
      std::uint64_t set_bits = load(position);
      if (position < first_) set_bits &= ~(bit(first_) - 1);
      if (end < position + word_bits) set_bits &= bit(end) - 1;
      visit(position, set_bits);
    }
  }

  std::uint64_t* words_;
  std::int64_t first_;
};

}  // namespace lacuna::detail
