// How a parallel loop touches memory, as far as the form of its indices shows.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "codegen/ir/resources.hpp"
#include "codegen/passes/index_analysis.hpp"

namespace lacuna::detail::passes {

/// One coordinate of an access, as `base + offset`.
struct Subscript {
  ir::Value base;  ///< none for a constant
  int offset = 0;
  int loop_axis = -1;      ///< set if the base is one of the loop's own coordinates, or that plus an invariant
  bool shifted = false;    ///< which of those two it is
  bool invariant = false;  ///< the same in every iteration

  bool operator==(const Subscript&) const = default;
};

struct MemoryAccess {
  const ir::Instruction* instruction;
  std::vector<Subscript> subscripts;

  [[nodiscard]] Op op() const { return instruction->op; }
  [[nodiscard]] bool writes() const { return op() != Op::load && op() != Op::is_active; }
  [[nodiscard]] int resource() const { return instruction->attributes.resource; }
  [[nodiscard]] IndexAnalysis::Index index() const { return std::span(instruction->operands).first(subscripts.size()); }
  [[nodiscard]] bool is_invariant() const;

  /// Whether this and `other` never touch the same element.
  [[nodiscard]] bool is_disjoint_from(const MemoryAccess& other) const;
  /// Whether both are atomic with one combiner, so that their order does not matter.
  [[nodiscard]] bool commutes_with(const MemoryAccess& other) const;
};

/// The loads, stores, atomics, claims and tests of activity of one parallel loop of an optimized function.
class LoopAccesses {
 public:
  LoopAccesses(const ir::Function& function, const ir::Instruction& loop, const ir::Resources& resources);

  [[nodiscard]] std::span<const MemoryAccess> all() const { return accesses_; }
  [[nodiscard]] const MemoryAccess& of(const ir::Instruction& instruction) const {
    return accesses_[positions_.at(&instruction)];
  }

  /// Whether `holds` is true of every access to the resource.
  template <class Predicate>
  [[nodiscard]] bool every(int resource, Predicate holds) const {
    return std::ranges::all_of(accesses_,
                               [&](const auto& access) { return access.resource() != resource || holds(access); });
  }
  [[nodiscard]] bool is_read_only(int resource) const {
    return every(resource, [](const MemoryAccess& access) { return !access.writes(); });
  }

  /// Whether the two can touch the same element only within one iteration.
  [[nodiscard]] bool meet_only_within_an_iteration(const MemoryAccess& a, const MemoryAccess& b) const;

  /// The same for equal coordinates, whatever the resources.
  [[nodiscard]] bool are_pinned(const MemoryAccess& a, const MemoryAccess& b) const;

  /// Whether the last coordinate follows the loop's last, and no other is computed from data.
  [[nodiscard]] bool is_along_row(const MemoryAccess& access) const;

  /// For a loop over a box: if the access is a constant step from the loop's coordinates, that step.
  [[nodiscard]] std::optional<Cell> offset_in_box(const MemoryAccess& access) const;

  [[nodiscard]] bool deactivates() const { return deactivates_; }
  [[nodiscard]] const ir::Instruction& loop() const { return loop_; }
  [[nodiscard]] const ir::Resources& resources() const { return resources_; }
  [[nodiscard]] const IndexAnalysis& indices() const { return indices_; }

  /// If the access is to a field of the node that the loop sweeps, a constant step from the cell being visited: that
  /// step.
  [[nodiscard]] std::optional<Cell> stencil_offset(const MemoryAccess& access) const;
  [[nodiscard]] bool is_to_own_cell(const MemoryAccess& access) const { return stencil_offset(access) == Cell{}; }
  /// Of an access to a tree.
  [[nodiscard]] bool may_activate(const MemoryAccess& access) const {
    return access.writes() && !access.instruction->attributes.passive && !is_to_own_cell(access);
  }
  [[nodiscard]] bool may_activate_tree(int tree) const {
    return std::ranges::any_of(accesses_, [&](const MemoryAccess& access) {
      return resources_[access.resource()].tree == tree && may_activate(access);
    });
  }

 private:
  const ir::Instruction& loop_;
  const ir::Resources& resources_;
  IndexAnalysis indices_;
  std::vector<MemoryAccess> accesses_;
  std::map<const ir::Instruction*, std::size_t> positions_;
  bool deactivates_ = false;
};

}  // namespace lacuna::detail::passes
