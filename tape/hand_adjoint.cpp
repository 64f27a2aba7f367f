// Kernel::adjoint.
#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "runtime/launch/launch_distribution.hpp"
#include "tape/backward_pass.hpp"
#include "tape/tape_state.hpp"
#include "tape/ties.hpp"

namespace lacuna::detail {
namespace {

/// A kernel with one stage and no rereads needs no tape. Runs the adjoint of such a kernel, or else returns false.
bool try_directly(const CompiledKernel& kernel, const Arguments& arguments, ForwardRun* forward) {
  const DerivedKernels derived(arguments);
  Arguments own = arguments;
  LiveBindings staging(own);
  const std::deque<CompiledKernel>& stages = derived.stages(kernel, staging);
  if (stages.size() != 1 ||
      std::ranges::any_of(launcher_of(arguments).flow(kernel, arguments).edges, &Flow::Edge::is_reread))
    return false;

  const CompiledKernel& stage =
      differentiable_form(stages.front(), own, forward != nullptr ? autodiff::Order::second : autodiff::Order::first);
  const bool is_wide = has_large_slopes(stages.front(), own);
  const std::string name = arguments.kernel() + " (adjoint)";
  own.rename(name);
  LiveBindings bindings(own, gradients_of(own.resources()));
  const DerivedKernels::Adjoint& adjoint =
      derived.adjoint(stage, bindings, {.is_differentiated_again = forward != nullptr});
  if (adjoint.adjoint.needs_order) return false;
  own.set_saved_rows(adjoint.adjoint.fewest_rows);
  execute(adjoint.kernels.front(), std::move(own), forward, {.order = autodiff::Order::second}, is_wide);
  for (const int resource : adjoint.adjoint.left_to_clear)
    derivative_of(gradient_of(datum_of(arguments.resources(), resource)))->clear();
  return true;
}

void run_on_a_tape(const CompiledKernel& kernel, const Trace& trace, const Differentiation::Settings& settings) {
  const Arguments& arguments = trace.arguments;
  BackwardPass pass(settings);
  for (int index = 0; index < std::ssize(arguments.resources().list); ++index) {
    const Datum datum = datum_of(arguments.resources(), index);
    pass.claim(datum, /*keeps_gradient=*/true);
    if (has_gradient(datum)) pass.path.add(key_of(datum));
  }
  TapeState tape(arguments.context().shared_from_this(), {});
  tape.record(pass.settings(), [&] { static_cast<LaunchRecorder*>(active_differentiation())->launch(kernel, trace); });
  tape.stop_watching();
  tape.check_path(pass.path);
  tape.claim_gradients(pass, /*keeps_them=*/true);
  tape.reverse(pass);
  pass.finish();
}

}  // namespace

void Launch::run_adjoint() {
  const Trace& trace = state_->finish_trace();
  const Arguments& arguments = trace.arguments;
  const Differentiation::Settings settings = Differentiation::inherit(*context_, "Kernel::adjoint");
  if (settings.tape != nullptr)
    fail("the adjoint of {} cannot be recorded; launch it in a custom_gradient's backward", arguments.describe());
  const std::shared_ptr<const CompiledKernel> found = state_->launcher->cache().find(trace);
  const CompiledKernel& kernel = *found;
  if (LaunchDistribution* const ranks = distribution_of(arguments)) ranks->study(kernel, trace);
  for (const Touch& touch : touches_of(kernel.footprint, arguments.resources())) {
    if (role_of(touch.datum) == Role::gradient)
      fail("{} uses {}, which its adjoint would change", arguments.describe(), describe(touch.datum));
    for (Observer* observer : settings.observers) {
      if (!is_internal(touch.datum)) observer->before({touch.datum, touch.reads});
      if (has_gradient(touch.datum)) observer->before({gradient_of(touch.datum), true, Change::values, touch.stores});
    }
  }
  if (!try_directly(kernel, arguments, settings.forward)) run_on_a_tape(kernel, trace, settings);
}

}  // namespace lacuna::detail
