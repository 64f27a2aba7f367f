#include "tape/ties.hpp"

#include "tape/differentiation.hpp"
#include "tape/ranks/ranks.hpp"

namespace lacuna::detail {

bool is_raised(ArrayState& flag) {
  const Unrecorded unrecorded;
  int value = 0;
  flag.read(0, 1, &value);
  return value != 0;
}

bool finds_any(const DerivedKernels::Search& search, const Arguments& arguments, std::string_view subject) {
  if (search.kernels.empty()) return search.may_find_any;
  const Unrecorded unrecorded;
  Arguments named = arguments;
  const std::string name = fmt::format("{} ({})", arguments.kernel(), subject);
  named.rename(name);
  execute(search.kernels.front(), std::move(named), nullptr);
  return holds_on_any_rank(is_raised(*arguments.resources().list.back().array), arguments.resources().trees);
}

const CompiledKernel& differentiable_form(const CompiledKernel& stage, const Arguments& arguments,
                                          autodiff::Order order) {
  const DerivedKernels derived(arguments);
  Arguments own = arguments;
  LiveBindings bindings(own, gradients_of(arguments.resources()));
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  if (!finds_any(derived.tie_search(stage, bindings, order), own, "ties")) return stage;
  // The settled form has the stage's resources, without the search's flag.
  Arguments plain = arguments;
  LiveBindings without_flag(plain, gradients_of(arguments.resources()));
  return derived.with_ties_settled(stage, without_flag, order);
}

std::optional<BoundKernel> settled_form(const CompiledKernel& stage, const Arguments& arguments, autodiff::Order order,
                                        const StoredValues& earlier) {
  const std::optional<BoundKernel> joined = earlier.join(stage, arguments);
  const CompiledKernel& whole = joined ? *joined->kernel : stage;
  const Arguments& all = joined ? joined->arguments : arguments;
  const CompiledKernel& form = differentiable_form(whole, all, order);
  if (&form == &whole) return std::nullopt;
  return BoundKernel{&form, all};
}

}  // namespace lacuna::detail
