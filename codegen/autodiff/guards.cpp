#include "codegen/autodiff/guards.hpp"

#include "codegen/analysis/races.hpp"
#include "codegen/passes/contention.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::autodiff {

using namespace ir;

bool order_claims_and_fetches(Function& kernel) {
  bool found = false;
  for (Instruction& loop : kernel.body.body) {
    if (!is_parallel_loop(loop.op) ||
        !any_instruction(loop, [](const Instruction& each) { return takes_turns(each.op); }))
      continue;
    loop.attributes.in_order = found = true;
  }
  return found;
}

bool guard_stores(Function& kernel, const Bindings& bindings, RaceChecks which) {
  const Activity activity = Activity::of_loads(kernel, [&](int resource) { return bindings.has_gradient(resource); });
  bool found = false;
  for (Instruction& loop : kernel.body.body) {
    if (!is_parallel_loop(loop.op) || (loop.attributes.independent && which != RaceChecks::all)) continue;
    walk(loop.regions[0], [&](Instruction& write) {
      const bool replaces =
          (write.op == Op::store && activity.any_of(write.operands)) || passes::is_general_update(write);
      write.attributes.is_exclusive |= replaces && bindings.has_gradient(write.attributes.resource);
    });
    if (!passes::find_conflicts({kernel, loop, bindings.signature()}).empty())
      loop.attributes.is_checked = found = true;
  }
  return found;
}

void refuse_active_fetches(const Function& kernel, const Bindings& bindings, const Activity& activity,
                           bool (Bindings::*has_derivative)(int) const) {
  walk(kernel.body, [&](const Instruction& fetch) {
    const int resource = fetch.attributes.resource;
    if (fetch.op != Op::fetch || !((bindings.*has_derivative)(resource) || activity.any_of(fetch.operands))) return;
    fail("what fetch_add and its family take from {} has no derivative; use += or prefix_sum instead",
         bindings.signature().describe(resource));
  });
}

}  // namespace lacuna::detail::autodiff
