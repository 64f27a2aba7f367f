#include "codegen/tape/ties.hpp"

#include "codegen/tape/differentiation.hpp"

namespace lacuna::detail {

bool may_meet_ties(const CompiledKernel& kernel, const Trace& trace, autodiff::Order order) {
  Trace own = trace.outline();
  autodiff::Bindings bindings(own, gradients_of(trace.resources()));
  return launcher_of(trace).derived().tie_search(kernel, bindings, order).may_need_settling;
}

const CompiledKernel& differentiable_form(const CompiledKernel& stage, const Trace& trace, autodiff::Order order) {
  DerivedKernels& derived = launcher_of(trace).derived();
  Trace own = trace.outline();
  autodiff::Bindings bindings(own, gradients_of(trace.resources()));
  const DerivedKernels::Derived& search = derived.tie_search(stage, bindings, order);
  int has_ties = search.may_need_settling ? 1 : 0;
  if (!search.kernels.empty()) {
    const Unrecorded unrecorded;
    const std::string name = trace.kernel() + " (ties)";
    own.rename(name);
    execute(search.kernels.front(), own.outline(), nullptr);
    own.resources().list.back().array->read(0, 1, &has_ties);
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  return has_ties != 0 ? derived.with_ties_settled(stage, bindings, order) : stage;
}

}  // namespace lacuna::detail
