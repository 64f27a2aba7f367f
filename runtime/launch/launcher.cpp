#include "runtime/launch/launcher.hpp"

#include "core/fail.hpp"
#include "core/other_threads.hpp"
#include "core/platform/floating_point.hpp"
#include "core/poll.hpp"
#include "core/tracing.hpp"
#include "core/unrecorded_origins.hpp"
#include "runtime/execution/changes.hpp"
#include "runtime/execution/fault_names.hpp"
#include "runtime/launch/launch_distribution.hpp"
#include "runtime/launch/mark_builders.hpp"

namespace lacuna::detail {

const Trace& LaunchState::finish_trace() {
  active_tracer() = nullptr;
  return tracer.finish();
}

LaunchState* Launcher::begin(ContextState& context, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(states_.size() + 1);
    idle_.push_back(&states_.emplace_back(LaunchState{this}));
  }
  LaunchState* state = idle_.back();
  idle_.pop_back();
  state->tracer.begin(context, name, ++last_identity_);
  return state;
}

void Launcher::end(LaunchState* state) noexcept {
  state->tracer.arguments().release();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(state);
}

void Launcher::launch(const CompiledKernel& kernel, const Trace& trace, CpuExecutor& executor) {
  if (LaunchDistribution* const ranks = distribution_of(trace.arguments)) ranks->study(kernel, trace);
  if (has_listeners(trace.arguments.context())) tell_other_threads(kernel, trace.arguments);
  if (Recorder* const recorder = active_differentiation())
    return static_cast<LaunchRecorder*>(recorder)->launch(kernel, trace);
  if (!is_in_bare_no_grad()) mark_builders(*this, kernel, trace.arguments);
  run(kernel, trace.arguments, executor);
}

void Launcher::tell_other_threads(const CompiledKernel& kernel, const Arguments& arguments) {
  const Resources& resources = arguments.resources();
  const std::string name = arguments.describe();
  ThreadWork work{name};
  for (int index = 0; index < std::ssize(kernel.footprint); ++index) {
    if (change_of(kernel.footprint[index]) != Change::none) work.outputs.push_back(datum_of(resources, index));
  }
  for (const Flow::Edge& edge : flow(kernel, arguments).edges)
    work.flows.emplace_back(datum_of(resources, edge.input), datum_of(resources, edge.output));
  tell_listeners(arguments.context(), work);
}

const Flow& Launcher::flow(const CompiledKernel& kernel, const Arguments& arguments) {
  return derivations_.analyze<Flow>(kernel,
                                    [&] { return cache_.compiler().find_flow(*kernel.ir, arguments.signature()); });
}

GpuExecutor& Launcher::gpu_executor(ContextState& context) {
  return gpu_executor_ ? *gpu_executor_ : gpu_executor_.emplace(context, profiler_);
}

void Launcher::run(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) {
  if (LaunchDistribution* const ranks = distribution_of(arguments)) return ranks->launch(kernel, arguments, executor);
  run_here(kernel, arguments, executor);
}

void Launcher::run_here(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) {
  poll_host(arguments.context());
  const DefaultFloatingPoint mode;
  try {
    kernel.needs_race_checks ? execute_checked(kernel, arguments, executor) : execute(kernel, arguments, executor);
  } catch (const NamedMemoryError&) {
    throw;
  } catch (const MemoryError& error) {
    fail<NamedMemoryError>("{}: {}", arguments.describe(), error.what());
  }
}

void Launcher::execute_checked(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) {
  struct Checked : Derived {};
  Arguments with_notes = arguments;
  LiveBindings bindings(with_notes);
  const auto& checked = derivations_.derive<Checked>(kernel, bindings, {}, [&](Checked& made) {
    made.kernels.emplace_back(cache_.compiler().add_race_checks(*kernel.ir, bindings, cache_.target()));
  });
  execute(checked.kernels.front(), with_notes, executor);
  bindings.race_notes().give_back();
}

void Launcher::execute(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) {
  ContextState& context = arguments.context();
  cache_.build(kernel, arguments);
  prepare_changes(kernel.footprint, arguments.resources());
  if (context.gpu()) {
    const Gpu::Lock gpu_lock(*context.gpu());
    return gpu_executor(context).run(kernel, arguments);
  }
  const auto start = Profiler::Clock::now();
  FaultSlot faults;
  if (context.options().execution == Execution::interpreter) {
    cache_.compiler().interpret(*kernel.ir, arguments, faults);
  } else {
    executor.run(kernel.module, arguments, faults);
  }
  profiler_.count_launch(kernel.module, arguments, start);
  if (faults.raised) FaultNames(arguments).throw_for(faults.first);
}

}  // namespace lacuna::detail
