#pragma once

#include <lacuna/core/array.hpp>

#include "tape/data/erased_kernels.hpp"

namespace lacuna::detail {

/// Lays out the floats of an array, or of a field's present active cells, as a stretch of one long vector. The order is
/// that of `Array::to_vector` or `Tree::active_cells`, and within an element that of its memory.
class Flattening {
 public:
  /// Throws UsageError if there are more floats than an `int` can count.
  explicit Flattening(Datum datum);

  [[nodiscard]] const Datum& datum() const { return datum_; }
  [[nodiscard]] int size() const { return size_; }

  /// `alike` is the datum itself, or another with the same elements and extents, such as its gradient. Its stretch of
  /// `vector` begins at `first`. Both multiply by `factor` on the way.
  void read(const Datum& alike, const Array<double>& vector, int first, double factor = 1) const;
  void write(const Datum& alike, const Array<double>& vector, int first, double factor = 1) const;

 private:
  /// Launches `body` for each element, with the place of the element's first float in the vector.
  void for_each(int first, const std::function<void(Variables index, const Int& place)>& body) const;

  Datum datum_;
  ArrayHandle cells_;  // the coordinates, for a field
  int floats_;         // in an element
  int size_ = 0;
};

}  // namespace lacuna::detail
