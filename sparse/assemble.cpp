#include "sparse/assemble.hpp"

#include <atomic>
#include <bit>
#include <numeric>
#include <optional>

#include "sparse/convert.hpp"
#include "sparse/entry_bands.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view purpose = "assembling a matrix";

/// A row within its band in the high half, and a column in the low half.
using Key = std::uint64_t;

/// Sorts by the `width` bits above bit `low` of `key - base`, keeping the order of ties. Swaps the two spans as it
/// goes.
void radix_sort(std::span<Key>& keys, std::span<Key>& spare, Key base, int low, int width) {
  constexpr int widest_digit = 11;
  for (auto passes = static_cast<int>(divide_up(width, widest_digit)); passes > 0; --passes) {
    const auto bits = static_cast<int>(divide_up(width, passes));
    const auto digit = [=](Key key) { return ((key - base) >> low) & ((1 << bits) - 1); };
    std::array<std::int64_t, 1 << widest_digit> cursors;
    std::fill_n(cursors.begin(), 1 << bits, 0);
    for (const Key key : keys) ++cursors[digit(key)];
    std::exclusive_scan(cursors.begin(), cursors.begin() + (1 << bits), cursors.begin(), std::int64_t{0});
    for (const Key key : keys) spare[cursors[digit(key)]++] = key;
    std::swap(keys, spare);
    low += bits;
    width -= bits;
  }
}

/// Sets the lengths of a band's rows and returns their indices. `scratch` is grown as needed.
Buffer<int> sort_band(ContextState& context, const EntryBands& bands, int band, Pattern& pattern,
                      Buffer<Key>& scratch) {
  const std::int64_t size = bands.size(band);
  if (size == 0) return {};
  if (scratch.size() < 2 * size) scratch = {context.memory(), 2 * size, purpose};
  std::span keys(scratch.data(), size);
  std::span spare(scratch.data() + size, size);

  const int first_row = bands.first_row(band);
  int least = pattern.columns();
  int greatest = 0;
  Key* next = keys.data();
  bands.for_each(band, [&](int row, int column, const void* /*value*/) {
    *next++ = static_cast<Key>(row - first_row) << 32 | column;
    least = std::min(least, column);
    greatest = std::max(greatest, column);
  });
  radix_sort(keys, spare, least, 0, std::bit_width<unsigned>(greatest - least));
  radix_sort(keys, spare, 0, 32, std::bit_width<unsigned>(bands.first_row(band + 1) - 1 - first_row));
  keys = {keys.begin(), std::unique(keys.begin(), keys.end())};

  Buffer<int> indices(context.memory(), std::ssize(keys), purpose);
  for (std::int64_t k = 0, row_begin = 0; k < std::ssize(keys); ++k) {
    indices[k] = static_cast<int>(keys[k]);
    if (k + 1 < std::ssize(keys) && keys[k + 1] >> 32 == keys[k] >> 32) continue;
    pattern.set_length(first_row + static_cast<int>(keys[k] >> 32), k + 1 - row_begin);
    row_begin = k + 1;
  }
  return indices;
}

std::shared_ptr<Pattern> find_pattern(ContextState& context, const EntryBands& bands, const Entries& entries) {
  auto pattern = std::make_shared<Pattern>(context, entries.rows, entries.columns);
  std::vector<Buffer<int>> indices(bands.count());
  context.parallel_for(bands.count(), 1, [&](std::int64_t begin, std::int64_t end) {
    Buffer<Key> scratch;
    for (auto band = static_cast<int>(begin); band < end; ++band) {
      indices[band] = sort_band(context, bands, band, *pattern, scratch);
    }
  });
  pattern->allocate(context);
  context.parallel_for(bands.count(), 1, [&](std::int64_t begin, std::int64_t end) {
    for (auto band = static_cast<int>(begin); band < end; ++band) {
      std::ranges::copy(indices[band], pattern->mutable_row(bands.first_row(band)));
    }
  });
  return pattern;
}

/// Returns false if an entry lies outside the pattern.
template <int Area, class T>
bool sum_band(const EntryBands& bands, int band, const Pattern& pattern, T* values) {
  const std::int64_t* offsets = pattern.offsets();
  std::fill(values + offsets[bands.first_row(band)] * Area, values + offsets[bands.first_row(band + 1)] * Area, T{0});
  bool inside = true;
  bands.for_each(band, [&](int row, int column, const void* value) {
    const std::int64_t slot = pattern.find(row, column);
    if (slot < 0) {
      inside = false;
      return;
    }
    for (int k = 0; k < Area; ++k) values[slot * Area + k] += static_cast<const T*>(value)[k];
  });
  return inside;
}

template <class T>
std::optional<Csr<T>> sum_entries(const std::shared_ptr<ContextState>& context, const EntryBands& bands,
                                  const std::shared_ptr<const Pattern>& pattern, int block) {
  const auto sum = Csr<T>::allocate(context, pattern, block);
  std::atomic<bool> inside = true;
  context->parallel_for(bands.count(), 1, [&](std::int64_t begin, std::int64_t end) {
    with_constant_block(block, [&](auto size) {
      for (auto band = static_cast<int>(begin); band < end && inside; ++band) {
        if (!sum_band<size * size>(bands, band, *pattern, sum.values.get())) inside = false;
      }
    });
  });
  return inside ? std::optional(sum) : std::nullopt;
}

template <class T>
Csr<T> assemble(const std::shared_ptr<ContextState>& context, const EntryBands& bands, const Entries& entries) {
  auto sum = sum_entries<T>(context, bands, find_pattern(*context, bands, entries), entries.entry_block);
  if (!sum) fail("the triplets changed while a matrix was being built from them");
  return *std::move(sum);
}

}  // namespace

template <class T>
Csr<T> assemble(const std::shared_ptr<ContextState>& context, const Entries& entries) {
  return assemble<T>(context, EntryBands(*context, entries.runs, entries.rows, entries.columns), entries);
}

template <class T>
Csr<T> reassemble(const Csr<T>& previous, const Entries& entries) {
  if (previous.block != entries.entry_block) {
    return with_block(reassemble(with_block(previous, entries.entry_block), entries), previous.block);
  }
  const EntryBands bands(*previous.context, entries.runs, entries.rows, entries.columns);
  auto sum = sum_entries<T>(previous.context, bands, owned_pattern(previous), previous.block);
  return sum ? *std::move(sum) : assemble<T>(previous.context, bands, entries);
}

template Csr<float> assemble(const std::shared_ptr<ContextState>&, const Entries&);
template Csr<double> assemble(const std::shared_ptr<ContextState>&, const Entries&);
template Csr<float> reassemble(const Csr<float>&, const Entries&);
template Csr<double> reassemble(const Csr<double>&, const Entries&);

}  // namespace lacuna::detail
