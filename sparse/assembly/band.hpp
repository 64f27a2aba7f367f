#pragma once

#include <climits>

#include "sparse/assembly/entry_bands.hpp"
#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// Memory that is kept from one band to the next.
template <class T>
class Scratch {
 public:
  explicit Scratch(ContextState& context) : context_(&context) {}

  /// Starts afresh if it has to grow.
  T* reserve(std::int64_t size) {
    if (buffer_.size() < size) {
      buffer_ = {};
      buffer_ = {context_->memory(), size + size / 4, assembling};
    }
    return data();
  }

  [[nodiscard]] T* data() { return buffer_.data(); }

 private:
  ContextState* context_;
  Buffer<T> buffer_;
};

struct Position {
  int row;  ///< Within its band.
  int column;
};

/// The entries of one band, side by side and in their original order.
template <class T>
struct Band {
  std::span<const Position> positions;
  const T* values = nullptr;
  int block = 1;
  int first_row = 0;
  int rows = 0;
  int least_column = 0;
  int greatest_column = 0;
};

/// Where the sums of a band go.
template <class T>
struct BandOutput {
  Pattern& pattern;  ///< For the lengths of its rows.
  int* columns;
  T* sums;
};

template <class T>
class BandGatherer {
 public:
  BandGatherer(ContextState& context, int block) : block_(block), positions_(context), values_(context) {}

  /// Valid until the next call.
  Band<T> gather(const EntryPieces& pieces, const EntryBands& bands, int band) {
    return with_constant_block(block_, [&](auto size) { return gather<size * size>(pieces, bands, band); });
  }

 private:
  template <int Area>
  Band<T> gather(const EntryPieces& pieces, const EntryBands& bands, int band) {
    const std::int64_t size = bands.entries_before(band + 1) - bands.entries_before(band);
    const int first_row = bands.first_row(band);
    Position* position = positions_.reserve(size);
    T* value = values_.reserve(size * Area);
    int least = INT_MAX;
    int greatest = 0;
    bands.for_each(pieces, band, [&](int row, int column, const void* address) {
      *position++ = {row - first_row, column};
      for (int k = 0; k < Area; ++k) *value++ = static_cast<const T*>(address)[k];
      least = std::min(least, column);
      greatest = std::max(greatest, column);
      return true;
    });
    const int rows = bands.first_row(band + 1) - first_row;
    return {{positions_.data(), position}, values_.data(), block_, first_row, rows,
            std::min(least, greatest),     greatest};
  }

  int block_;
  Scratch<Position> positions_;
  Scratch<T> values_;
};

}  // namespace lacuna::detail
