#pragma once

#include "sparse/assembly/band.hpp"

namespace lacuna::detail {

/// Sums any band by radix sorting it. A key packs an entry's row, column and number into as few bits as the band needs.
template <class T>
class BandSort {
 public:
  explicit BandSort(ContextState& context) : narrow_keys_(context), wide_keys_(context), counts_(context) {}

  /// Returns how many different positions the band has.
  std::int64_t prepare(const Band<T>& band);
  void write(const Band<T>& band, const BandOutput<T>& output);

 private:
  template <class Key>
  std::int64_t sort(const Band<T>& band, Scratch<Key>& scratch);
  template <int Area, class Key>
  void sum(const Band<T>& band, const Key* keys, BandOutput<T> output) const;

  [[nodiscard]] bool is_narrow() const { return row_bits_ + column_bits_ + number_bits_ < 64; }

  Scratch<std::uint64_t> narrow_keys_;
  Scratch<__uint128_t> wide_keys_;
  Scratch<std::int64_t> counts_;
  int row_bits_ = 0;
  int column_bits_ = 0;
  int number_bits_ = 0;
};

}  // namespace lacuna::detail
