// Which part of an array one launch can write. A step such as `x(t + 1, i) = f(x(t, i))` changes one row of a long
// history, and a tape need keep no more than that row. The indices are bounded by interval arithmetic on the numbers
// that the launch has.
#pragma once

#include <map>
#include <optional>

#include "codegen/ir/ir.hpp"
#include "runtime/trace/arguments.hpp"
#include "tape/data/slabs.hpp"

namespace lacuna::detail {

/// The writes of a kernel, which must outlive this.
class WrittenRanges {
 public:
  explicit WrittenRanges(const ir::Function& kernel);

  /// The part of the array that a launch with these arguments may write, or nothing if that may be most of the array.
  /// Call this just before the launch, as it reads the Scalars that the indices depend on.
  [[nodiscard]] std::optional<Slabs> of(const ArrayState& array, const Arguments& arguments) const;

  /// Whether such a launch is sure to store to every element of the array, by a loop over a box that contains it.
  [[nodiscard]] bool covers(const ArrayState& array, const Arguments& arguments) const;

  /// Whether the kernel applies an atomic minimum or maximum to the resource. If so, its adjoint reads the resource.
  [[nodiscard]] bool takes_extremum(int resource) const;

 private:
  class Bounds;

  const ir::Function& kernel_;
  std::vector<const ir::Instruction*> definitions_;
  std::map<ir::Value, std::pair<ir::Value, ir::Value>> counters_;  // the begin and end of each loop counter
  std::vector<const ir::Instruction*> writes_;
};

}  // namespace lacuna::detail
