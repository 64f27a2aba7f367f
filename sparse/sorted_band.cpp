#include "sparse/sorted_band.hpp"

#include <climits>
#include <numeric>

#include "sparse/csr.hpp"

namespace lacuna::detail {
namespace {

int bits_for(std::int64_t greatest) { return std::bit_width(static_cast<std::uint64_t>(greatest)); }

/// Sorts by the `width` bits above bit `low`, two digits at a time, since one pass can count both.
template <class Key>
void radix_sort(std::span<Key> keys, Key* spare, int low, int width) {
  constexpr int widest_digit = 12;
  const int widest = std::clamp(bits_for(std::ssize(keys)), 4, widest_digit);
  const auto rounds = static_cast<int>(divide_up(width, 2 * widest));
  for (int round = 0; round < rounds; ++round) {
    const auto bits = static_cast<int>(divide_up(width, 2 * rounds));
    const unsigned mask = (1U << bits) - 1;
    const auto lower = [=](Key key) { return static_cast<unsigned>(key >> low) & mask; };
    const auto upper = [=](Key key) { return static_cast<unsigned>(key >> low >> bits) & mask; };
    std::array<std::array<std::int64_t, 1 << widest_digit>, 2> cursors;
    for (auto& list : cursors) std::fill_n(list.begin(), mask + 1, 0);
    for (const Key key : keys) {
      ++cursors[0][lower(key)];
      ++cursors[1][upper(key)];
    }
    for (auto& list : cursors)
      std::exclusive_scan(list.begin(), list.begin() + mask + 1, list.begin(), std::int64_t{0});
    for (const Key key : keys) spare[cursors[0][lower(key)]++] = key;
    for (const Key key : std::span(spare, keys.size())) keys[cursors[1][upper(key)]++] = key;
    low += 2 * bits;
  }
}

}  // namespace

template <class T>
T* SortedBand::room(Buffer<T>& buffer, std::int64_t size) const {
  if (buffer.size() < size) {
    buffer = {};
    buffer = {context_->memory(), size + size / 4, "assembling a matrix"};
  }
  return buffer.data();
}

void SortedBand::sort(const EntryPieces& pieces, const EntryBands& bands, int band) {
  size_ = bands.entries_before(band + 1) - bands.entries_before(band);
  positions_ = 0;
  if (size_ == 0) return;
  gather(pieces, bands, band);
  row_bits_ = bits_for(bands.first_row(band + 1) - 1 - first_.row);
  number_bits_ = bits_for(size_ - 1);
  const bool is_narrow = row_bits_ + column_bits_ + number_bits_ < 64;
  narrow_keys_ = is_narrow ? sort_keys(narrow_buffer_) : nullptr;
  wide_keys_ = is_narrow ? nullptr : sort_keys(wide_buffer_);
}

void SortedBand::gather(const EntryPieces& pieces, const EntryBands& bands, int band) {
  Position* position = room(gathered_, size_);
  const void** value = room(values_, size_);
  int least = INT_MAX;
  int greatest = 0;
  bands.for_each(pieces, band, [&](int row, int column, const void* address) {
    *position++ = {row, column};
    *value++ = address;
    least = std::min(least, column);
    greatest = std::max(greatest, column);
  });
  first_ = {bands.first_row(band), least};
  column_bits_ = bits_for(greatest - least);
}

template <class Key>
const Key* SortedBand::sort_keys(Buffer<Key>& buffer) {
  const std::span keys(room(buffer, 2 * size_), size_);
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const Key row = static_cast<unsigned>(gathered_[k].row - first_.row);
    const Key column = static_cast<unsigned>(gathered_[k].column - first_.column);
    keys[k] = (row << column_bits_ | column) << number_bits_ | k;
  }
  radix_sort(keys, keys.data() + size_, number_bits_, row_bits_ + column_bits_);
  std::int64_t positions = 1;
  for (std::size_t k = 1; k < keys.size(); ++k)
    positions += static_cast<int>((keys[k - 1] ^ keys[k]) >> number_bits_ != 0);
  positions_ = positions;
  return keys.data();
}

template <int Area, class Key, class T>
void SortedBand::sum_keys(const Key* keys, Pattern& pattern, int* __restrict columns, T* __restrict sums) const {
  const Key number_mask = (Key{1} << number_bits_) - 1;
  const Key column_mask = (Key{1} << column_bits_) - 1;
  const int row_shift = number_bits_ + column_bits_;
  const void* const* values = values_.data();
  for (const Key* const end = keys + size_; keys != end;) {
    const Key row = *keys >> row_shift;
    const int* row_begin = columns;
    do {
      const Key last = *keys | number_mask;
      std::array<T, Area> sum{};
      do {
        const T* value = static_cast<const T*>(values[*keys++ & number_mask]);
        for (int k = 0; k < Area; ++k) sum[k] += value[k];
      } while (keys != end && *keys <= last);
      *columns++ = first_.column + static_cast<int>(last >> number_bits_ & column_mask);
      sums = std::ranges::copy(sum, sums).out;
    } while (keys != end && *keys >> row_shift == row);
    pattern.set_length(first_.row + static_cast<int>(row), columns - row_begin);
  }
}

template <class T>
void SortedBand::sum(int block, Pattern& pattern, int* columns, T* sums) const {
  if (size_ == 0) return;
  with_constant_block(block, [&](auto size) {
    if (narrow_keys_ != nullptr) return sum_keys<size * size>(narrow_keys_, pattern, columns, sums);
    sum_keys<size * size>(wide_keys_, pattern, columns, sums);
  });
}

template void SortedBand::sum(int, Pattern&, int*, float*) const;
template void SortedBand::sum(int, Pattern&, int*, double*) const;

}  // namespace lacuna::detail
