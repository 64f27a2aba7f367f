#include <fmt/ranges.h>

#include <random>

#include "codegen/ir/interpreter.hpp"
#include "codegen/launch/executor.hpp"
#include "codegen/launch/kernel_cache.hpp"
#include "core/fail.hpp"
#include "core/tracing.hpp"

namespace lacuna::detail {

class Launcher;

struct LaunchState {
  Launcher* launcher = nullptr;
  Trace trace;
  Executor executor;
};

/// A context's kernels, and the memory of finished launches, which later ones reuse.
class Launcher {
 public:
  explicit Launcher(ContextState& context) : cache_(context) {}

  [[nodiscard]] KernelCache& cache() { return cache_; }

  LaunchState* begin(ContextState& context, const std::string& name) {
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

  void end(LaunchState* state) noexcept {
    state->trace.release();
    const std::scoped_lock lock(mutex_);
    idle_.push_back(state);
  }

 private:
  KernelCache cache_;
  std::mutex mutex_;
  std::deque<LaunchState> states_;
  std::vector<LaunchState*> idle_;
  std::uint32_t last_identity_ = std::random_device()();  // so that two contexts' traces differ too
};

namespace {

[[noreturn]] void throw_fault(const ir::Fault& fault, const Trace& trace) {
  const std::string where = trace.describe(fault.location);
  switch (fault.kind) {
    case ir::FaultKind::division_by_zero: fail<KernelError>("{}: an integer was divided by zero", where);
    case ir::FaultKind::bad_conversion:
      fail<KernelError>("{}: a float that is NaN, infinite or too large was converted to an integer", where);
    case ir::FaultKind::out_of_range: break;
    case ir::FaultKind::exception: try { std::rethrow_exception(fault.exception);
      } catch (const MemoryError& error) {
        fail<MemoryError>("{}: {}", where, error.what());
      }
  }
  const ir::Resources& resources = trace.resources();
  const auto coordinates = std::span(fault.coordinates).first(resources[fault.resource].axes);
  if (!resources[fault.resource].is_field()) {
    fail<KernelError>("{}: index ({}) is outside {}", where, fmt::join(coordinates, ", "),
                      resources.describe(fault.resource));
  }
  fail<KernelError>("{}: cannot write {} at ({}): its layout covers {}", where, resources.describe(fault.resource),
                    fmt::join(coordinates, ", "),
                    resources.tree(fault.resource).structure().describe_bounds(resources.field(fault.resource).node));
}

Trace& stop_tracing(LaunchState& state) {
  active_trace() = nullptr;
  state.trace.seal();
  return state.trace;
}

}  // namespace

Launch::Launch(ContextState& context, const std::string& name) {
  if (active_trace() != nullptr) {
    fail("kernel '{}' was launched inside {}; call a plain function or lambda there instead", name,
         active_trace()->describe());
  }
  if (!context.is_alive()) context.require_alive(fmt::format("kernel '{}'", name));
  state_ = context.service<Launcher>().begin(context, name);
  active_trace() = &state_->trace;
}

Launch::~Launch() {
  active_trace() = nullptr;
  state_->launcher->end(state_);
}

void Launch::run() {
  const Trace& trace = stop_tracing(*state_);
  const CompiledKernel& kernel = state_->launcher->cache().find(trace);
  ir::FaultSlot faults;
  if (trace.context().options().execution == Execution::interpreter) {
    interpret(kernel.literal, trace.resources(), trace.numbers(), faults);
  } else {
    state_->executor.run(kernel.program, kernel.functions, trace, faults);
  }
  if (faults.raised) throw_fault(faults.first, trace);
}

std::string Launch::listing(Listing form) { return state_->launcher->cache().listing(stop_tracing(*state_), form); }

}  // namespace lacuna::detail
