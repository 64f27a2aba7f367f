#include "sparse/assembly/band_sort.hpp"

#include <numeric>

namespace lacuna::detail {
namespace {

int bits_for(std::int64_t greatest) { return std::bit_width(static_cast<std::uint64_t>(greatest)); }

constexpr int widest_digit = 12;

/// Sorts by the `width` bits above bit `low`, two digits at a time, since one pass can count both. `counts` has room
/// for every value of both digits, which is too much for a caller's stack.
template <class Key>
void radix_sort(std::span<Key> keys, Key* spare, std::int64_t* counts, int low, int width) {
  const int widest = std::clamp(bits_for(std::ssize(keys)), 4, widest_digit);
  const auto rounds = static_cast<int>(divide_up(width, 2 * widest));
  for (int round = 0; round < rounds; ++round) {
    const auto bits = static_cast<int>(divide_up(width, 2 * rounds));
    const unsigned mask = (1U << bits) - 1;
    const auto lower = [=](Key key) { return static_cast<unsigned>(key >> low) & mask; };
    const auto upper = [=](Key key) { return static_cast<unsigned>(key >> low >> bits) & mask; };
    const std::array cursors{counts, counts + mask + 1};
    std::fill_n(counts, 2 * (mask + 1), 0);
    for (const Key key : keys) {
      ++cursors[0][lower(key)];
      ++cursors[1][upper(key)];
    }
    for (std::int64_t* list : cursors) std::exclusive_scan(list, list + mask + 1, list, std::int64_t{0});
    for (const Key key : keys) spare[cursors[0][lower(key)]++] = key;
    for (const Key key : std::span(spare, keys.size())) keys[cursors[1][upper(key)]++] = key;
    low += 2 * bits;
  }
}

}  // namespace

template <class T>
template <class Key>
std::int64_t BandSort<T>::sort(const Band<T>& band, Scratch<Key>& scratch) {
  const std::size_t size = band.positions.size();
  Key* keys = scratch.reserve(2 * size);
  for (std::size_t k = 0; k < size; ++k) {
    const Key row = static_cast<unsigned>(band.positions[k].row);
    const Key column = static_cast<unsigned>(band.positions[k].column - band.least_column);
    keys[k] = (row << column_bits_ | column) << number_bits_ | k;
  }
  radix_sort<Key>({keys, size}, keys + size, counts_.reserve(2 << widest_digit), number_bits_,
                  row_bits_ + column_bits_);
  std::int64_t different = 1;
  for (std::size_t k = 1; k < size; ++k) different += static_cast<int>((keys[k - 1] ^ keys[k]) >> number_bits_ != 0);
  return different;
}

template <class T>
std::int64_t BandSort<T>::prepare(const Band<T>& band) {
  if (band.positions.empty()) return 0;
  row_bits_ = bits_for(band.rows - 1);
  column_bits_ = bits_for(band.greatest_column - band.least_column);
  number_bits_ = bits_for(std::ssize(band.positions) - 1);
  return is_narrow() ? sort(band, narrow_keys_) : sort(band, wide_keys_);
}

template <class T>
template <int Area, class Key>
void BandSort<T>::sum(const Band<T>& band, const Key* keys, BandOutput<T> output) const {
  const Key number_mask = (Key{1} << number_bits_) - 1;
  const int row_shift = number_bits_ + column_bits_;
  for (const Key* const end = keys + band.positions.size(); keys != end;) {
    const Key row = *keys >> row_shift;
    const int* row_begin = output.columns;
    do {
      const Key last = *keys | number_mask;
      *output.columns++ = band.positions[*keys & number_mask].column;
      std::array<T, Area> sum{};
      do {
        const T* value = band.values + static_cast<std::int64_t>(*keys++ & number_mask) * Area;
        for (int k = 0; k < Area; ++k) sum[k] += value[k];
      } while (keys != end && *keys <= last);
      output.sums = std::ranges::copy(sum, output.sums).out;
    } while (keys != end && *keys >> row_shift == row);
    output.pattern.set_length(band.first_row + static_cast<int>(row), output.columns - row_begin);
  }
}

template <class T>
void BandSort<T>::write(const Band<T>& band, const BandOutput<T>& output) {
  with_constant_block(band.block, [&](auto size) {
    if (is_narrow()) return sum<size * size>(band, narrow_keys_.data(), output);
    sum<size * size>(band, wide_keys_.data(), output);
  });
}

template class BandSort<float>;
template class BandSort<double>;

}  // namespace lacuna::detail
