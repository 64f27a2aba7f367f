#pragma once

#include <lacuna/core/array.hpp>

#include "tape/data/erased_kernels.hpp"

namespace lacuna::detail {

/// Lays out the floats of an array or a view, or of a field's present active cells, as a stretch of one long vector.
/// The order is that of `Array::to_vector` or `Tree::active_cells`, and within an element that of its memory.
class Flattening {
 public:
  /// Throws UsageError, naming the operation, unless the data is differentiable and belongs to the context.
  Flattening(Context& context, DataHandle data, std::string_view operation);

  [[nodiscard]] const DataHandle& data() const { return data_; }
  [[nodiscard]] DataHandle gradient() const;
  /// What a tape sees of the data. For a view, that is its base.
  [[nodiscard]] const Datum& owner() const { return owner_; }
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_single() const { return is_single_; }
  [[nodiscard]] bool may_overlap(const Flattening& other) const;

  /// `alike` is the data itself, or other data with the same elements and extents, such as its gradient. Its stretch of
  /// `vector` begins at `first`. Both multiply by `factor` on the way.
  void read(const DataHandle& alike, const Array<double>& vector, int first, double factor = 1) const;
  void write(const DataHandle& alike, const Array<double>& vector, int first, double factor = 1) const;

 private:
  using Body = std::function<void(const ErasedElement& element, const Int& place)>;
  /// Launches `body` for each element, with the place of the element's first float in the vector.
  void for_each(const Datum& whole, int first, const Body& body) const;

  DataHandle data_;
  Datum owner_;
  ArrayHandle cells_;  // the coordinates, for a field
  int floats_ = 0;     // in an element
  int size_ = 0;
  bool is_single_ = false;
};

}  // namespace lacuna::detail
