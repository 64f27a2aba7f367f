// The cheap test that comes before the exact one; race_checks.hpp describes both.
#pragma once

#include "codegen/ir/expression.hpp"
#include "codegen/passes/accesses.hpp"
#include "codegen/passes/race_notes.hpp"

namespace lacuna::detail::passes {

/// Accesses of a loop to one element. None of them runs unless the first has.
using Site = std::vector<const ir::Instruction*>;

class Rehearsal {
 public:
  /// The source's values from before the loop, in the function that is being built.
  using Outer = std::function<ir::Value(ir::Value)>;

  /// For those accesses of the loop, which are all to one array or field.
  Rehearsal(const ir::Function& source, const LoopAccesses& loop, const std::set<const ir::Instruction*>& accesses);

  /// Whether the sites' indices, and which of them run, can be known without running the loop.
  [[nodiscard]] bool is_possible() const;

  /// Builds the three loops, which do nothing unless `is_wanted`. Gives whether the iterations were shown not to meet.
  ir::Expression build(ir::Builder& builder, const Outer& outer, RaceNotes::Marks marks,
                       ir::Expression is_wanted) const;

 private:
  class Copier;

  /// `open` has the positions of the sites whose first access has run when the region begins.
  void find_sites(const ir::Region& region, const std::set<const ir::Instruction*>& accesses,
                  std::vector<std::size_t> open);
  [[nodiscard]] ir::Expression is_worthwhile(ir::Builder& builder, const Outer& outer, RaceNotes::Marks marks) const;
  /// Builds the loop with nothing in it but `term(index)` at each site that writes, or at each that does not, and gives
  /// the sum of the terms.
  ir::Expression sum_over_sites(ir::Builder& builder, const Outer& outer, bool writing, ir::Value is_wanted,
                                const std::function<ir::Value(const ir::Values&)>& term) const;
  ir::Expression count_and_clear(ir::Builder& builder, int marks, ir::Expression is_wanted) const;

  const ir::Function& source_;
  const LoopAccesses& loop_;
  std::vector<Site> sites_;
};

}  // namespace lacuna::detail::passes
