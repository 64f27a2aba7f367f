#pragma once

#include "codegen/autodiff/written_ranges.hpp"
#include "core/array_state.hpp"

namespace lacuna::detail {

using autodiff::Slab;
using autodiff::Slabs;

/// A copy of some slabs of an array that has memory of its own, on the array's device.
class Patch {
 public:
  /// Throws MemoryError.
  Patch(const ArrayState& array, Slabs slabs);

  /// Writes them to `data`, which is laid out as the array's was.
  void apply(const ArrayState& array, std::byte* data) const;
  [[nodiscard]] std::int64_t bytes() const { return elements_.bytes(); }

 private:
  template <class Copy>
  void for_each_piece(const ArrayState& array, Copy copy) const;

  Slabs slabs_;
  bool is_separate_;
  Allocation elements_;
};

}  // namespace lacuna::detail
