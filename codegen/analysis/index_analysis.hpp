// What can be proved about the indices in a parallel loop.
//
// Each index is written as an IndexForm. Its variables are the loop's coordinates, the counts of inner loops, values
// from outside the loop (*invariants*), and values that the loop computes in some other way, such as by a load. A
// variable may have an interval, whose ends are forms too. So in
//
//     parallel_for(rows, [&](Int i) { for_range(0, width, [&](Int k) { x[i * width + k] *= 2; }); });
//
// the index is `i * width + k` with k in [0, width - 1], and two iterations never meet, whatever the width is.
//
// The forms are of whole numbers. proof_checks.hpp makes it a fault for an index to wrap around where that matters.
#pragma once

#include "codegen/analysis/index_form.hpp"

namespace lacuna::detail::passes {

class IndexAnalysis {
 public:
  /// The coordinates of an access, one for each axis.
  using Index = std::span<const ir::Value>;

  IndexAnalysis(const ir::Function& function, const ir::Instruction& loop);

  /// Null for the argument of a region.
  [[nodiscard]] const ir::Instruction* definition(ir::Value value) const { return defined_by_[value.id]; }
  [[nodiscard]] bool is_invariant(ir::Value value) const { return !is_varying_[value.id]; }
  [[nodiscard]] bool is_invariant(const IndexForm& form) const;
  /// The `for` inside the loop that has this counter, or null.
  [[nodiscard]] const ir::Instruction* inner_loop(ir::Value counter) const {
    return inner_loops_.contains(counter) ? inner_loops_.at(counter) : nullptr;
  }
  /// Of an i32.
  [[nodiscard]] const IndexForm& form_of(ir::Value value) const;

  /// Invariants that the form never goes below or above, if any are known.
  [[nodiscard]] std::optional<IndexForm> lowest(const IndexForm& form) const { return bound(form, End::low); }
  [[nodiscard]] std::optional<IndexForm> highest(const IndexForm& form) const { return bound(form, End::high); }
  /// Of an invariant, given that the loop runs. False means unknown, here and below.
  [[nodiscard]] bool is_never_negative(const IndexForm& form) const;

  /// Whether the two never name the same element in different iterations.
  [[nodiscard]] bool never_meet(Index a, Index b) const;
  /// Whether they name the same element in any two iterations that are one step apart in some direction.
  [[nodiscard]] bool meet_in_neighbors(Index a, Index b) const;

 private:
  enum class End { low, high };

  struct Interval {
    std::optional<IndexForm> low{};
    std::optional<IndexForm> high{};
  };

  [[nodiscard]] IndexForm expand(ir::Value value) const;
  [[nodiscard]] Interval interval_of(ir::Value variable) const;
  [[nodiscard]] Interval interval_of_result(const ir::Instruction& instruction) const;
  [[nodiscard]] std::optional<IndexForm> bound(IndexForm form, End end) const;
  [[nodiscard]] std::optional<std::int64_t> least_value(ir::Value invariant) const;
  /// Whether `a - b < limit`, even if the two come from different iterations.
  [[nodiscard]] bool differ_by_less(const IndexForm& a, const IndexForm& b, const IndexForm& limit) const;

  [[nodiscard]] bool are_never_equal(const IndexForm& a, const IndexForm& b) const;
  /// Whether `a == b` needs this coordinate to be the same in both iterations, given that the `pinned` ones are.
  [[nodiscard]] bool pins(ir::Value coordinate, IndexForm a, IndexForm b, const ir::Values& pinned) const;
  [[nodiscard]] bool has_one_iteration_at_most(int axis) const;

  const ir::Instruction& loop_;
  const ir::Values& coordinates_;
  std::vector<const ir::Instruction*> defined_by_;
  std::vector<bool> is_varying_;
  std::map<ir::Value, const ir::Instruction*> inner_loops_;  // by their counters
  mutable std::map<ir::Value, IndexForm> forms_;
};

}  // namespace lacuna::detail::passes
