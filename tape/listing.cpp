// Kernel::listing, which is in tape/ because it can list derivatives.
#include <ranges>

#include "codegen/autodiff/stages.hpp"
#include "codegen/ir/printer.hpp"
#include "codegen/passes/contention.hpp"
#include "codegen/passes/rules.hpp"
#include "codegen/passes/tidy.hpp"
#include "core/tracing.hpp"
#include "tape/kernels/derived_kernels.hpp"

namespace lacuna::detail {
namespace {

std::string list_derivative(std::string_view title, const ir::Function& function, const Signature& signature) {
  const ir::Function optimized =
      passes::tidy(passes::remove_contention(passes::remove_rules(function), signature), signature);
  return fmt::format("{}\n{} of {} {}\n", ir::print(signature), title, signature.names->describe(), print(optimized));
}

}  // namespace

std::string Launch::listing(Listing form) {
  require_no_recorder("Kernel::listing");
  const Trace& trace = state_->finish_trace();
  KernelCache& cache = state_->launcher->cache();
  if (form != Listing::adjoint && form != Listing::tangent) return cache.listing(trace, form);

  const KernelSource source = cache.specialize(trace);
  Arguments whole = trace.arguments;
  LiveBindings bindings(whole);
  if (form == Listing::tangent)
    return list_derivative("tangent", autodiff::make_tangent(source.ir->function, bindings, {}), bindings.signature());
  std::string text;
  const std::vector<ir::Function> stages = autodiff::split_into_stages(source.ir->function, bindings);
  for (const ir::Function& stage : std::views::reverse(stages)) {
    Arguments own = whole;
    LiveBindings with_gradients(own, gradients_of(whole.resources()));
    const autodiff::Adjoint adjoint = autodiff::make_adjoint(stage, with_gradients, {});
    text += list_derivative("adjoint", adjoint.function, with_gradients.signature());
  }
  return text;
}

}  // namespace lacuna::detail
