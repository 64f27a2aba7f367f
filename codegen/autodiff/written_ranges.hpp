// Which part of an array one launch can write. A step such as `x(t + 1, i) = f(x(t, i))` changes one row of a long
// history, and a tape need keep no more than that row. The indices are bounded by interval arithmetic on the numbers
// that the launch has.
#pragma once

#include <map>
#include <optional>

#include "codegen/ir/ir.hpp"
#include "codegen/trace/trace.hpp"

namespace lacuna::detail::autodiff {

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
  /// Returns false if they are then too many, or too large a part, to be worth keeping apart from the rest.
  [[nodiscard]] bool add(Slab slab, const ArrayState& array);
  [[nodiscard]] const std::vector<Slab>& list() const { return list_; }

  /// Whether the array is large enough for that ever to pay, and has memory of its own.
  [[nodiscard]] static bool suit(const ArrayState& array);

 private:
  std::vector<Slab> list_;
};

/// The writes of a kernel, which must outlive this.
class WrittenRanges {
 public:
  explicit WrittenRanges(const ir::Function& kernel);

  /// All that a launch with this trace may write of the array, or nothing if that may be most of it. Call this just
  /// before the launch, as it reads the Scalars that the indices depend on.
  [[nodiscard]] std::optional<Slabs> of(const ArrayState& array, const Trace& trace) const;

  /// Whether the kernel takes an atomic minimum or maximum there. Its adjoint then reads the resource.
  [[nodiscard]] bool takes_extremum(int resource) const;

 private:
  class Bounds;

  const ir::Function& kernel_;
  std::vector<const ir::Instruction*> definitions_;
  std::map<ir::Value, std::pair<ir::Value, ir::Value>> counters_;  // the begin and the end of each
  std::vector<const ir::Instruction*> writes_;
};

}  // namespace lacuna::detail::autodiff
