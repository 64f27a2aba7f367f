#include "tape/ties.hpp"

#include "tape/differentiation.hpp"

namespace lacuna::detail {

bool may_meet_ties(const CompiledKernel& kernel, const Arguments& arguments, autodiff::Order order) {
  Arguments own = arguments;
  LiveBindings bindings(own, gradients_of(arguments.resources()));
  return DerivedKernels(arguments).tie_search(kernel, bindings, order).may_need_settling;
}

const CompiledKernel& differentiable_form(const CompiledKernel& stage, const Arguments& arguments,
                                          autodiff::Order order) {
  const DerivedKernels derived(arguments);
  Arguments own = arguments;
  LiveBindings bindings(own, gradients_of(arguments.resources()));
  const DerivedKernels::TieSearch& search = derived.tie_search(stage, bindings, order);
  int has_ties = search.may_need_settling ? 1 : 0;
  if (!search.kernels.empty()) {
    const Unrecorded unrecorded;
    const std::string name = arguments.kernel() + " (ties)";
    own.rename(name);
    execute(search.kernels.front(), own, nullptr);
    own.resources().list.back().array->read(0, 1, &has_ties);
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  if (has_ties == 0) return stage;
  // The settled form has the stage's resources, without the search's flag.
  Arguments plain = arguments;
  LiveBindings without_flag(plain, gradients_of(arguments.resources()));
  return derived.with_ties_settled(stage, without_flag, order);
}

}  // namespace lacuna::detail
