// Kernel::adjoint.
#include "codegen/tape/backward_pass.hpp"
#include "codegen/tape/tape_state.hpp"
#include "codegen/tape/ties.hpp"
#include "core/fail.hpp"
#include "core/tracing.hpp"

namespace lacuna::detail {
namespace {

/// The adjoint of one stage that reads nothing it wrote needs no tape. Returns whether that is what this is.
bool try_directly(const CompiledKernel& kernel, const Trace& trace, ForwardRun* forward) {
  DerivedKernels& derived = launcher_of(trace).derived();
  Trace own = trace.outline();
  autodiff::Bindings staging(own);
  const std::deque<CompiledKernel>& stages = derived.stages(kernel, staging);
  if (stages.size() != 1 ||
      std::ranges::any_of(derived.flow(kernel, trace.resources()).edges, &autodiff::Flow::Edge::is_reread))
    return false;

  const CompiledKernel& stage =
      differentiable_form(stages.front(), own, forward != nullptr ? autodiff::Order::second : autodiff::Order::first);
  const std::string name = trace.kernel() + " (adjoint)";
  own.rename(name);
  autodiff::Bindings bindings(own, gradients_of(own.resources()));
  const DerivedKernels::Derived& adjoint =
      derived.adjoint(stage, bindings, {.is_differentiated_again = forward != nullptr});
  if (adjoint.adjoint.needs_order) return false;
  own.set_saved_rows(adjoint.adjoint.fewest_rows);
  execute(adjoint.kernels.front(), std::move(own), forward, {.order = autodiff::Order::second});
  for (const int resource : adjoint.adjoint.left_to_clear)
    derivative_of(gradient_of(datum_of(trace.resources(), resource)))->clear();
  return true;
}

void run_on_a_tape(const CompiledKernel& kernel, const Trace& trace, const Differentiation::Settings& settings) {
  BackwardPass pass(settings);
  for (int index = 0; index < std::ssize(trace.resources().list); ++index) {
    const Datum datum = datum_of(trace.resources(), index);
    pass.claim(datum, /*keeps_gradient=*/true);
    if (has_gradient(datum)) pass.path.add(key_of(datum));
  }
  TapeState tape(trace.context().shared_from_this(), {});
  tape.record(pass.settings(), [&] {
    static_cast<LaunchRecorder*>(active_differentiation())->launch(launcher_of(trace), kernel, trace);
  });
  tape.stop_watching();
  tape.check_path(pass.path);
  tape.claim_gradients(pass, /*keeps_them=*/true);
  tape.reverse(pass);
  pass.finish();
}

}  // namespace

void Launch::run_adjoint() {
  active_trace() = nullptr;
  Trace& trace = state_->trace;
  trace.seal();
  const Differentiation::Settings settings = Differentiation::inherit(*context_, "Kernel::adjoint");
  if (settings.tape != nullptr)
    fail("the adjoint of {} cannot be recorded; launch it in a custom_gradient's backward", trace.describe());
  const std::shared_ptr<const CompiledKernel> found = state_->launcher->cache().find(trace);
  const CompiledKernel& kernel = *found;
  for (const Touch& touch : touches_of(kernel.footprint, trace.resources())) {
    if (role_of(touch.datum) == Role::gradient)
      fail("{} uses {}, which its adjoint would change", trace.describe(), describe(touch.datum));
    for (Observer* observer : settings.observers) {
      if (!is_internal(touch.datum)) observer->before({touch.datum, touch.reads});
      if (has_gradient(touch.datum)) observer->before({gradient_of(touch.datum), true, Change::values, touch.stores});
    }
  }
  if (!try_directly(kernel, trace, settings.forward)) run_on_a_tape(kernel, trace, settings);
}

}  // namespace lacuna::detail
