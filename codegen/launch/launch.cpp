#include <algorithm>

#include "codegen/ir/interpreter.hpp"
#include "codegen/launch/changes.hpp"
#include "codegen/launch/fault_names.hpp"
#include "codegen/launch/graph_recorder.hpp"
#include "codegen/launch/launcher.hpp"
#include "codegen/passes/index_guards.hpp"
#include "core/fail.hpp"
#include "core/floating_point.hpp"
#include "core/other_threads.hpp"
#include "core/tracing.hpp"

namespace lacuna::detail {
namespace {

Trace& stop_tracing(LaunchState& state) {
  active_trace() = nullptr;
  state.trace.seal();
  return state.trace;
}

void announce_launch(const CompiledKernel& kernel, const Trace& trace, DerivedKernels& derived) {
  const ir::Resources& resources = trace.resources();
  const std::string name = trace.describe();
  ThreadWork work{name};
  for (int index = 0; index < std::ssize(kernel.footprint); ++index) {
    if (change_of(kernel.footprint[index]) != Change::none) work.outputs.push_back(datum_of(resources, index));
  }
  for (const autodiff::Flow::Edge& edge : derived.flow(kernel, resources).edges)
    work.flows.emplace_back(datum_of(resources, edge.input), datum_of(resources, edge.output));
  tell_listeners(trace.context(), work);
}

}  // namespace

LaunchState* Launcher::begin(ContextState& context, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(states_.size() + 1);
    idle_.push_back(&states_.emplace_back(LaunchState{this}));
  }
  LaunchState* state = idle_.back();
  idle_.pop_back();
  state->trace.begin(context, name, ++last_identity_);
  return state;
}

void Launcher::end(LaunchState* state) noexcept {
  state->trace.release();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(state);
}

void Launcher::launch(const CompiledKernel& kernel, const Trace& trace, Executor& executor) {
  if (has_listeners(trace.context())) announce_launch(kernel, trace, derived_);
  Recorder* const recorder = active_differentiation();
  recorder != nullptr ? static_cast<LaunchRecorder*>(recorder)->launch(*this, kernel, trace)
                      : run(kernel, trace, executor);
}

void Launcher::run(const CompiledKernel& kernel, const Trace& trace, Executor& executor) {
  const DefaultFloatingPoint mode;
  try {
    kernel.needs_race_checks ? execute_checked(kernel, trace, executor) : execute(kernel, trace, executor);
  } catch (const MemoryError& error) {
    // A fault names its kernel already, which on a GPU can be an earlier one.
    if (std::string_view(error.what()).starts_with(Trace::description_start)) throw;
    fail<MemoryError>("{}: {}", trace.describe(), error.what());
  }
}

void Launcher::execute_checked(const CompiledKernel& kernel, const Trace& trace, Executor& executor) {
  Trace with_notes = trace.outline();
  autodiff::Bindings bindings(with_notes);
  execute(derived_.checked(kernel, bindings), with_notes, executor);
  bindings.race_notes().give_back();
}

void Launcher::execute(const CompiledKernel& kernel, const Trace& trace, Executor& executor) {
  cache_.build(kernel, trace);
  prepare_changes(kernel.footprint, trace.resources());
  if (Gpu* const gpu = trace.context().gpu().get()) {
    const Gpu::Turn turn(*gpu);
    if (!gpu_executor_) gpu_executor_.emplace(trace.context(), profiler_);
    return gpu_executor_->run(kernel, trace);
  }
  const auto start = Profiler::Clock::now();
  ir::FaultSlot faults;
  if (trace.context().options().execution == Execution::interpreter) {
    const ir::Function& function = kernel.literal ? *kernel.literal : kernel.function;
    const auto guarded = passes::guard_indices(function, trace.resources(), ir::Builder::Mode::literal);
    interpret(guarded ? *guarded : function, trace.resources(), trace.numbers(), faults);
  } else {
    executor.run(kernel.program, kernel.functions ? *kernel.functions : std::span<const TaskFunction>(), trace, faults);
  }
  profiler_.count_launch(trace.kernel(), start);
  if (faults.raised) FaultNames(trace).throw_for(faults.first);
}

Launch::Launch(const std::shared_ptr<ContextState>& context, const std::string& name) : context_(context) {
  if (active_trace() != nullptr) {
    fail("kernel '{}' was launched inside {}; call a plain function or lambda there instead", name,
         active_trace()->describe());
  }
  if (!context->is_alive()) context->require_alive(fmt::format("kernel '{}'", name));
  if (GraphRecorder* recorder = active_recorder()) recorder->begin_launch(*context, name);
  state_ = context->service<Launcher>().begin(*context, name);
  active_trace() = &state_->trace;
  state_->outer_watch = std::exchange(HandleWatch::current(), &state_->trace.handles());
}

Launch::~Launch() {
  active_trace() = nullptr;
  HandleWatch::current() = state_->outer_watch;
  state_->launcher->end(state_);
}

void Launch::record_result(ElementType type, Variables components) {
  if (active_recorder() != nullptr) {
    fail("{} returns a value, so it cannot be part of a graph; write the value to a Scalar", state_->trace.describe());
  }
  std::vector<ArrayHandle>& results = state_->results;
  auto found = std::ranges::find_if(results, [&](const ArrayHandle& result) {
    const ElementType held = result.get().element();
    return held.scalar == type.scalar && held.components == type.components;
  });
  if (found == results.end()) {
    found = results.emplace(found, std::make_shared<ArrayState>(context_, type, std::span<const int>(), "result"));
    found->get().make_internal();
  }
  result_ = &*found;
  record_store(record_load(*result_, {}), components);
}

void Launch::run() {
  const Trace& trace = stop_tracing(*state_);
  if (GraphRecorder* recorder = active_recorder()) return recorder->add_launch(trace);
  Launcher& launcher = *state_->launcher;
  const std::shared_ptr<const CompiledKernel> kernel = launcher.cache().find(trace);
  launcher.launch(*kernel, trace, state_->executor);
}

void Launch::read_result(void* value) const { result_->read({}, value); }

std::string Launch::listing(Listing form) {
  require_no_recorder("Kernel::listing");
  const Trace& trace = stop_tracing(*state_);
  const ir::Function kernel = KernelCache::simplified(trace);
  if (form == Listing::adjoint || form == Listing::tangent) return derivative_listing(kernel, trace, form);
  return state_->launcher->cache().listing(kernel, trace, form);
}

}  // namespace lacuna::detail
