#pragma once

#include "core/array/array_state.hpp"

namespace lacuna::detail {

/// Some of an array's positions: `count` runs of `length`, which begin at `first` and are `period` apart. A range of
/// indices along one axis has that form.
struct Slab {
  std::int64_t first;
  std::int64_t length;
  std::int64_t period;
  std::int64_t count = 1;

  [[nodiscard]] std::int64_t size() const { return length * count; }
};

/// A union of slabs that is a small part of an array.
class Slabs {
 public:
  /// Returns false if the slabs become too many, or too large a part of the array, to be worth saving separately.
  [[nodiscard]] bool add(Slab slab, const ArrayState& array);
  [[nodiscard]] const std::vector<Slab>& list() const { return list_; }

  /// Whether the array owns its memory, and is large enough for saving slabs to pay.
  [[nodiscard]] static bool suit(const ArrayState& array);

 private:
  std::vector<Slab> list_;
};

}  // namespace lacuna::detail
