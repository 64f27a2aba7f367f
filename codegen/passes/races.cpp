#include "codegen/passes/races.hpp"

#include "codegen/passes/accesses.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::passes {
namespace {

bool is_anchored(const MemoryAccess& access) {
  return access.is_invariant() ||
         std::ranges::any_of(access.subscripts, [](const Subscript& subscript) { return subscript.loop_axis >= 0; });
}

bool race(const LoopAccesses& loop, const MemoryAccess& write, const MemoryAccess& other) {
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

}  // namespace

void refuse_races(const ir::Function& kernel, const Trace& trace) {
  for (const ir::Instruction& loop : kernel.body.body) {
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
