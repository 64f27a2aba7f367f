// Lists how a parallel loop touches memory, with each coordinate split into `base + constant`. The race analysis, the
// passes and the choice of a strategy all ask about these accesses, and not about raw instructions.
//
// In a loop over (i, j), the access `u(i - 1, to[j] + 2)` has two Subscripts: base `i` with offset -1, which follows
// the loop's axis 0; and base `to[j]` with offset 2, which follows no axis.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "codegen/analysis/index_analysis.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

/// One coordinate of an access, as `base + offset`.
struct Subscript {
  ir::Value base;  ///< none for a constant
  int offset = 0;
  int loop_axis = -1;      ///< set if the base is one of the loop's own coordinates, alone or plus an invariant
  bool shifted = false;    ///< the base is the coordinate plus an invariant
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
  LoopAccesses(const ir::Function& function, const ir::Instruction& loop, const Signature& signature);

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

  /// Whether the two accesses can touch the same element only within one iteration.
  [[nodiscard]] bool meet_only_within_an_iteration(const MemoryAccess& a, const MemoryAccess& b) const;

  /// Whether the two accesses can have equal coordinates only within one iteration, whatever their resources.
  [[nodiscard]] bool are_pinned(const MemoryAccess& a, const MemoryAccess& b) const;

  /// Whether the last coordinate follows the loop's last axis, and no coordinate is computed from data.
  [[nodiscard]] bool is_along_row(const MemoryAccess& access) const;

  /// In a `parallel_for`: the constant step from the loop's coordinates to the access, if there is one.
  [[nodiscard]] std::optional<Cell> offset_in_box(const MemoryAccess& access) const;

  [[nodiscard]] bool deactivates() const { return deactivates_; }
  [[nodiscard]] const ir::Instruction& loop() const { return loop_; }
  [[nodiscard]] const ir::Function& function() const { return function_; }
  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] const IndexAnalysis& indices() const { return indices_; }

  /// In a sweep: the constant step from the visited cell to the access, if there is one and the access is to the swept
  /// node.
  [[nodiscard]] std::optional<Cell> stencil_offset(const MemoryAccess& access) const;
  [[nodiscard]] bool is_to_own_cell(const MemoryAccess& access) const { return stencil_offset(access) == Cell{}; }
  /// Whether an access to a tree may activate a cell.
  [[nodiscard]] bool may_activate(const MemoryAccess& access) const {
    return access.writes() && !access.instruction->attributes.passive && !is_to_own_cell(access);
  }
  [[nodiscard]] bool may_activate_tree(int tree) const {
    return std::ranges::any_of(accesses_, [&](const MemoryAccess& access) {
      return signature_[access.resource()].tree == tree && may_activate(access);
    });
  }

 private:
  const ir::Function& function_;
  const ir::Instruction& loop_;
  const Signature& signature_;
  IndexAnalysis indices_;
  std::vector<MemoryAccess> accesses_;
  std::map<const ir::Instruction*, std::size_t> positions_;
  bool deactivates_ = false;
};

/// Whether the instruction is an atomic other than a sum, a minimum or a maximum, as `*=` and a store to one component
/// are.
inline bool is_general_update(const ir::Instruction& instruction) {
  return instruction.op == Op::atomic && !ir::is_reduction(instruction.attributes.combiner);
}

}  // namespace lacuna::detail::passes
