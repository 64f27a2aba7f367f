// A field as its planes of numbers, for loops that treat every type of element alike.
#pragma once

#include <cstring>
#include <vector>

#include "snode/bulk/brick.hpp"
#include "snode/bulk/value_test.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// Numbers that are `stride` bytes apart.
template <class Byte>
struct Strided {
  Byte* first;
  std::int64_t stride;

  Byte* operator[](std::int64_t index) const { return first + index * stride; }
  Strided operator+(std::int64_t index) const { return {first + index * stride, stride}; }
};

/// One component of one member.
struct Plane {
  int field;
  int component;
  int bytes;
  int stride;
  int offset;  ///< in the whole element
  std::array<const std::byte*, 2> constants;

  [[nodiscard]] std::byte* at(const TreeStorage& tree, Place first) const {
    return tree.values(field, component, first);
  }
  [[nodiscard]] const std::byte* constant(Inactive which) const { return constants[static_cast<int>(which)]; }

  /// Calls `work(Word{})` with the unsigned type of the number's size.
  template <class Work>
  void with_word(Work work) const {
    switch (bytes) {
      case 1: return work(std::uint8_t{});
      case 2: return work(std::uint16_t{});
      case 4: return work(std::uint32_t{});
      default: return work(std::uint64_t{});
    }
  }

  /// For each set bit k of `bits`, copies the number at `value` to cell k, counting from `first`.
  void store(std::byte* first, std::uint64_t bits, const std::byte* value) const {
    with_word([&, step = stride](auto word) {
      std::memcpy(&word, value, sizeof word);
      if (bits == ~std::uint64_t{0} && step == sizeof word) {
        std::fill_n(reinterpret_cast<decltype(word)*>(first), Bits::word_bits, word);
      } else {
        for_each_bit(bits, [=](int cell) { std::memcpy(first + cell * step, &word, sizeof word); });
      }
    });
  }

  /// Starts loading the cells that `store` will write for each of some consecutive words.
  void prefetch(const std::byte* first, std::span<const std::uint64_t> words) const {
    constexpr int run = 16;  // a cache line of floats
    for (std::size_t word = 0; word < words.size(); ++word) {
      for (int cell = 0; cell < Bits::word_bits; cell += run) {
        // Prefetching the first cell again costs less than a branch that cannot be predicted.
        const std::int64_t is_wanted = (words[word] >> cell & Bits::lowest(run)) != 0 ? 1 : 0;
        __builtin_prefetch(first + is_wanted * (word * Bits::word_bits + cell) * stride);
        asm volatile("");  // GCC deletes a loop that only prefetches
      }
    }
  }

  void copy(std::byte* to, const std::byte* from) const {
    with_word([&](auto word) { std::memcpy(to, from, sizeof word); });
  }

  /// For each set bit k of `bits`, copies number k.
  void copy_chosen(std::uint64_t bits, Strided<std::byte> to, Strided<const std::byte> from) const {
    with_word(
        [=](auto word) { for_each_bit(bits, [=](int cell) { std::memcpy(to[cell], from[cell], sizeof word); }); });
  }

  void copy_rows(const Rows& rows, Strided<std::byte> to, Strided<const std::byte> from) const {
    const std::int64_t length = rows.length();
    if (to.stride == bytes && from.stride == bytes) {
      return rows.for_each(
          [&](std::int64_t output, std::int64_t input) { std::memcpy(to[output], from[input], length * to.stride); });
    }
    with_word([&](auto word) {
      rows.for_each([=](std::int64_t output, std::int64_t input) {
        for (std::int64_t cell = 0; cell < length; ++cell)
          std::memcpy(to[output + cell], from[input + cell], sizeof word);
      });
    });
  }

  /// Which of up to 64 cells from `first` on hold the number at `value`, bit for bit.
  [[nodiscard]] std::uint64_t match(const std::byte* first, int count, const std::byte* value) const {
    std::uint64_t bits = 0;
    with_word([&](auto word) {
      for (int cell = 0; cell < count; ++cell) {
        bits |= std::uint64_t{std::memcmp(first + cell * stride, value, sizeof word) == 0} << cell;
      }
    });
    return bits;
  }

  /// Whether all of `count` cells, which is at least one, hold the number at `value`.
  [[nodiscard]] bool all_match(const std::byte* first, std::int64_t count, const std::byte* value) const {
    if (stride == bytes) {
      return std::memcmp(first, value, bytes) == 0 && std::memcmp(first, first + bytes, (count - 1) * bytes) == 0;
    }
    for (std::int64_t cell = 0; cell < count; ++cell) {
      if (std::memcmp(first + cell * stride, value, bytes) != 0) return false;
    }
    return true;
  }

  /// Which of the chosen cells pass a test. Bit k, in `chosen` and in the result, is cell k counting from `first`.
  [[nodiscard]] std::uint64_t test(const std::byte* first, std::uint64_t chosen, ValueTest which) const {
    std::uint64_t bits = 0;
    with_word([&](auto word) {
      const auto read = [](const std::byte* place) {
        decltype(word) number;
        std::memcpy(&number, place, sizeof number);
        return number;
      };
      const std::uint64_t background = read(constants[0]);
      const std::uint64_t interior = read(constants[1]);
      for_each_bit(chosen, [&](int cell) {
        bits |= std::uint64_t{passes(which, sizeof word, read(first + cell * stride), background, interior)} << cell;
      });
    });
    return bits;
  }
};

inline void add_planes(const Structure& structure, int field, std::vector<Plane>& planes) {
  const FieldInfo& info = structure.fields[field];
  const int bytes = size_of(info.element.scalar);
  for (int component = 0, offset = 0; component < info.element.components; ++component, offset += bytes) {
    planes.push_back({field,
                      component,
                      bytes,
                      info.stride,
                      info.member_offset + offset,
                      {info.constant(Inactive::background) + offset, info.constant(Inactive::interior) + offset}});
  }
}

/// The planes of all the field's members. `field` is the first member.
inline std::vector<Plane> planes_of_field(const Structure& structure, int field) {
  std::vector<Plane> planes;
  for (int member = 0; member < structure.fields[field].members; ++member)
    add_planes(structure, field + member, planes);
  return planes;
}

inline std::vector<Plane> planes_of_node(const Structure& structure, int node) {
  std::vector<Plane> planes;
  for (const int field : structure.nodes[node].fields) add_planes(structure, field, planes);
  return planes;
}

}  // namespace lacuna::detail
