#include "codegen/passes/races.hpp"

#include "codegen/passes/accesses.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::passes {
namespace {

bool is_anchored(const MemoryAccess& access) {
  return access.is_invariant() ||
         std::ranges::any_of(access.subscripts, [](const Subscript& subscript) { return subscript.loop_axis >= 0; });
}

/// Whether the write can activate, in another iteration, the cell that is asked about.
bool changes_answer(const LoopAccesses& loop, const MemoryAccess& write, const MemoryAccess& question) {
  const ir::Resource& written = loop.resources()[write.resource()];
  const ir::Resource& asked = loop.resources()[question.resource()];
  if (written.tree != asked.tree || loop.is_to_own_cell(write)) return false;
  const Structure& structure = loop.resources().structure(question.resource());
  const int decider = structure.decider_of(asked.node);
  const bool same_cells = written.node == asked.node && structure.owner_of(asked.node) == decider;
  return decider != 0 && structure.contains(decider, written.node) && !(same_cells && loop.are_pinned(write, question));
}

bool race(const LoopAccesses& loop, const MemoryAccess& write, const MemoryAccess& other) {
  if (other.op() == Op::is_active)
    return changes_answer(loop, write, other) && (is_anchored(write) || is_anchored(other));
  if (write.commutes_with(other) || loop.meet_only_within_an_iteration(write, other)) return false;
  if (!other.writes()) return is_anchored(write) || is_anchored(other);
  // Stores to one place, as in raising a flag, leave one of their values. That is all that they can mean.
  const bool same_store = write.op() == Op::store && other.op() == Op::store && write.subscripts == other.subscripts;
  // Writing both x[i] and x[i + n] is how two halves are filled.
  const auto is_shifted = [](const MemoryAccess& access) {
    return std::ranges::any_of(access.subscripts, &Subscript::shifted);
  };
  return !same_store && is_anchored(write) && is_anchored(other) && !is_shifted(write) && !is_shifted(other);
}

/// A deactivation happens late, so the statements after it would not see what they seem to.
void refuse_use_after_deactivation(const ir::Region& region, const Trace& trace) {
  const ir::Resources& resources = trace.resources();
  std::vector<int> deactivated;
  const auto refuse_if_deactivated = [&](const ir::Instruction& access) {
    if (!ir::is_access(access.op) || access.op == Op::deactivate) return;
    const int used = access.attributes.resource;
    for (const int node : deactivated) {
      const Structure& structure = resources.structure(node);
      const bool is_below = resources[used].tree == resources[node].tree &&
                            structure.contains(structure.owner_of(resources[node].node), resources[used].node);
      if (!is_below && used != resources[node].lengths) continue;
      fail(
          "{}: {} is used after deactivate or clear_list, which take effect only when the outermost loop or branch "
          "ends; "
          "use it before them, or in a second loop",
          trace.describe(access.location), resources.describe(used));
    }
  };
  for (const ir::Instruction& instruction : region.body) {
    refuse_if_deactivated(instruction);
    for (const ir::Region& inner : instruction.regions) {
      walk(inner, refuse_if_deactivated);
      refuse_use_after_deactivation(inner, trace);
    }
    if (instruction.op == Op::deactivate) deactivated.push_back(instruction.attributes.resource);
  }
}

}  // namespace

void refuse_races(const ir::Function& kernel, const Trace& trace) {
  for (const ir::Instruction& loop : kernel.body.body) {
    for (const ir::Region& region : loop.regions) refuse_use_after_deactivation(region, trace);
    if (!ir::is_parallel_loop(loop.op) || loop.attributes.independent) continue;
    const LoopAccesses accesses(kernel, loop, trace.resources());
    for (const MemoryAccess& write : accesses.all()) {
      if (!write.writes()) continue;
      for (const MemoryAccess& other : accesses.all()) {
        if (!race(accesses, write, other)) continue;
        fail(
            "{}: the loop writes {} where another iteration may {} it; use a second field or array or a second loop, "
            "or pass {{.independent = true}} if no two iterations meet",
            trace.describe(loop.location), trace.resources().describe(write.resource()),
            other.writes() ? "also write" : "read");
      }
    }
  }
}

}  // namespace lacuna::detail::passes
