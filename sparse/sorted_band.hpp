#pragma once

#include "sparse/entry_bands.hpp"
#include "sparse/pattern.hpp"

namespace lacuna::detail {

/// The entries of one band, radix sorted in cache. A key packs an entry's row, column and number into as few bits as
/// the band needs. The memory is kept from one band to the next.
class SortedBand {
 public:
  explicit SortedBand(ContextState& context) : context_(&context) {}

  void sort(const EntryPieces& pieces, const EntryBands& bands, int band);

  /// How many different positions the entries have.
  [[nodiscard]] std::int64_t positions() const { return positions_; }

  /// Writes the column and the sum of each position, and sets the lengths of the band's rows.
  template <class T>
  void sum(int block, Pattern& pattern, int* columns, T* sums) const;

 private:
  using WideKey = __uint128_t;

  struct Position {
    int row;
    int column;
  };

  template <class T>
  T* room(Buffer<T>& buffer, std::int64_t size) const;
  void gather(const EntryPieces& pieces, const EntryBands& bands, int band);
  template <class Key>
  const Key* sort_keys(Buffer<Key>& buffer);
  template <int Area, class Key, class T>
  void sum_keys(const Key* keys, Pattern& pattern, int* columns, T* sums) const;

  ContextState* context_;
  Buffer<Position> gathered_;
  Buffer<const void*> values_;
  Buffer<std::uint64_t> narrow_buffer_;
  Buffer<WideKey> wide_buffer_;
  const std::uint64_t* narrow_keys_ = nullptr;  // one of the two is in use
  const WideKey* wide_keys_ = nullptr;

  std::int64_t size_ = 0;
  std::int64_t positions_ = 0;
  Position first_{};
  int row_bits_ = 0;
  int column_bits_ = 0;
  int number_bits_ = 0;
};

}  // namespace lacuna::detail
