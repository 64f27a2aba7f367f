// Least significant digit first. In each pass every chunk counts its digits, and then moves its own items.
#include "numerics/arrays/radix_sort.hpp"

#include "numerics/arrays/chunks.hpp"
#include "numerics/arrays/packed_data.hpp"

namespace lacuna::detail {
namespace {

/// With more, the places that a pass writes to would not all stay in the cache.
constexpr int most_digit_bits = 11;

/// Turns each chunk's count of each digit into the position of its first item with that digit.
void counts_to_positions(Buffer<int>& counts, int digits) {
  int position = 0;
  for (int digit = 0; digit < digits; ++digit) {
    for (std::int64_t i = digit; i < counts.size(); i += digits) position += std::exchange(counts[i], position);
  }
}

void sort_by_digit(ContextState& context, const Buffer<KeyedIndex>& from, Buffer<KeyedIndex>& to, int shift, int bits) {
  const int digits = 1 << bits;
  const auto digit_of = [=](KeyedIndex item) { return item.key >> shift & (digits - 1); };
  const Chunks chunks(context, from.size());
  Buffer<int> counts(context.memory(), chunks.count() * digits, "the counts of a sort", Contents::zeros);
  chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    int* count = &counts[chunk * digits];
    for (const KeyedIndex item : std::span(&from[begin], end - begin)) ++count[digit_of(item)];
  });
  counts_to_positions(counts, digits);
  chunks.for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    int* next = &counts[chunk * digits];
    for (const KeyedIndex item : std::span(&from[begin], end - begin)) to[next[digit_of(item)]++] = item;
  });
}

}  // namespace

void radix_sort(ContextState& context, Buffer<KeyedIndex>& items, int bits) {
  if (bits == 0) return;
  const int digit_bits = divide_up(bits, divide_up(bits, most_digit_bits));
  Buffer<KeyedIndex> spare(context.memory(), items.size(), "the workspace of a sort");
  for (int shift = 0; shift < bits; shift += digit_bits) {
    sort_by_digit(context, items, spare, shift, digit_bits);
    std::swap(items, spare);
  }
}

Array<int> indices_of(const std::shared_ptr<ContextState>& context, const Buffer<KeyedIndex>& items) {
  const NewArray<int> order(context, items.size(), "order");
  Chunks(*context, items.size()).for_each([&](std::int64_t /*chunk*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) order[i] = items[i].index;
  });
  return order.array();
}

}  // namespace lacuna::detail
