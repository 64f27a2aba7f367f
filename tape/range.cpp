#include "tape/range.hpp"

#include "core/fail.hpp"
#include "tape/ranks/ranks.hpp"
#include "tape/ties.hpp"

namespace lacuna::detail {

bool has_large_slopes(const CompiledKernel& stage, const Arguments& arguments) {
  Arguments own = arguments;
  LiveBindings bindings(own, gradients_of(arguments.resources()));
  return finds_any(DerivedKernels(arguments).slope_search(stage, bindings), own, "range");
}

const CompiledKernel& wide_form(const CompiledKernel& derivative, const Arguments& arguments) {
  const DerivedKernels derived(arguments);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  if (!derived.has_chain_of_slopes(derivative, arguments)) return derivative;
  if (Arguments own = arguments; finds_any(derived.lost_digit_search(derivative, own), own, "range")) {
    fail<NumericalError>(
        "{} needs the gradient or tangent of a stored value, which has underflowed; compute that value in the loop "
        "that uses it, or store it in double, or in units in which it is nearer 1",
        arguments.describe());
  }
  return derived.widened(derivative, arguments);
}

const CompiledKernel& form_in_range(const CompiledKernel& derivative, const Arguments& arguments) {
  const DerivedKernels derived(arguments);
  Arguments own = arguments;
  const bool is_wide = finds_any(derived.factor_search(derivative, own), own, "range");
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  return is_wide ? wide_form(derivative, arguments) : derivative;
}

const CompiledKernel& RangeWatch::form_of(const CompiledKernel& adjoint, Arguments& arguments) {
  const DerivedKernels derived(arguments);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  if (!derived.has_chain_of_slopes(adjoint, arguments)) return adjoint;
  if (is_wide_) return wide_form(adjoint, arguments);
  if (!flag_) {
    flag_ = std::make_shared<ArrayState>(arguments.context().shared_from_this(), ElementType{ScalarType::i32},
                                         std::span<const int>(), "");
    flag_->make_internal();
  }
  return derived.watching_factors(adjoint, arguments, arguments.bind(ArrayHandle(flag_)));
}

bool RangeWatch::widen_if_needed(std::span<const std::shared_ptr<TreeStorage>> trees) {
  is_wide_ = holds_on_any_rank(flag_ && is_raised(*flag_), trees);
  return is_wide_;
}

}  // namespace lacuna::detail
