#include <lacuna/runtime/graph/graph.hpp>

#include "core/fail.hpp"
#include "core/other_threads.hpp"
#include "core/tracing.hpp"
#include "core/unrecorded_origins.hpp"
#include "runtime/gpu/gpu_replay.hpp"
#include "runtime/graph/graph_recorder.hpp"
#include "runtime/launch/launch_distribution.hpp"
#include "runtime/launch/launcher.hpp"
#include "runtime/launch/mark_builders.hpp"

namespace lacuna {
namespace detail {

class GraphState {
 public:
  GraphState(Context& context, std::string name, std::span<const std::string> argument_names,
             std::span<const ArgumentType* const> argument_types)
      : context_(Internals::of(context)),
        launcher_(context_->service<Launcher>()),
        name_(std::move(name)),
        arguments_(name_, argument_names, argument_types) {}

  void record(Context& context, const std::function<void(const ErasedValue*)>& body) {
    GraphRecorder recorder(context, name_, arguments_.parameters());
    body(recorder.placeholders().data());
    launches_ = recorder.take_launches();
    for (const RecordedLaunch& launch : launches_) launch.list_captures(data_);
  }

  void run(const auto& named_values) {
    if (active_tracer() != nullptr)
      fail("graph '{}' was run inside {}", name_, active_tracer()->arguments().describe());
    if (!context_->is_alive()) context_->require_alive(fmt::format("graph '{}'", name_));
    const std::scoped_lock lock(mutex_);
    arguments_.match(named_values, *context_);
    try {
      active_recorder() != nullptr ? nest(*active_recorder()) : replay();
    } catch (...) {
      unbind();
      data_.release();
      throw;
    }
    if (!stays_bound_) unbind();
    data_.release();
  }

 private:
  void nest(GraphRecorder& recorder) {
    recorder.require_context(*context_, "graph", name_);
    unbind();
    for (RecordedLaunch& launch : launches_) launch.nest(arguments_, recorder);
  }

  /// Every launch is prepared before the first runs, so that a refusal leaves the data as it was.
  void replay() {
    try {
      prepare();
    } catch (const UsageError& error) {
      fail("graph '{}': {}", name_, error.what());
    }
    const auto run_all = [&] {
      for (const RecordedLaunch& each : launches_) launch(each.kernel(), each.trace());
    };
    if (!context_->gpu() || active_differentiation() != nullptr) return run_all();
    Gpu& gpu = *context_->gpu();
    gpu.batch(cuda_graphs_ ? *cuda_graphs_ : cuda_graphs_.emplace(context_->gpu()), [&] {
      if (!gpu_replay_ || !gpu_replay_->try_run(gpu, launcher_.gpu_executor(*context_), launcher_.profiler()))
        run_all();
    });
  }

  /// A tape, on this thread or another, keeps the data of the launches that it sees. So those launches must own it.
  void prepare() {
    const bool is_seen = active_differentiation() != nullptr || has_listeners(*context_);
    const bool is_held = !is_seen && data_.hold(arguments_);
    if (is_held && data_.is_unchanged() && stays_bound_) {
      for (RecordedLaunch& launch : launches_) launch.renew(arguments_);
      if (context_->gpu() && !gpu_replay_) plan_gpu_replay();
      return;
    }
    if (stays_bound_) unbind();
    const auto owner = is_held ? RecordedLaunch::Owner::graph : RecordedLaunch::Owner::launch;
    for (RecordedLaunch& launch : launches_) launch.prepare(arguments_, launcher_.cache(), owner);
    stays_bound_ = is_held;
  }

  void plan_gpu_replay() {
    std::vector<GpuReplay::Launch> launches;
    launches.reserve(launches_.size());
    for (const RecordedLaunch& each : launches_) launches.push_back({each.kernel(), each.trace().arguments});
    gpu_replay_.emplace(std::move(launches));
  }

  void launch(const CompiledKernel& kernel, const Trace& trace) {
    if (!stays_bound_) return launcher_.launch(kernel, trace, executor_);
    if (LaunchDistribution* const ranks = distribution_of(trace.arguments)) ranks->study(kernel, trace);
    if (!is_in_bare_no_grad()) mark_builders(launcher_, kernel, trace.arguments);
    launcher_.run(kernel, trace.arguments, executor_);
  }

  void unbind() {
    gpu_replay_.reset();
    for (RecordedLaunch& launch : launches_) launch.release();
    stays_bound_ = false;
  }

  std::shared_ptr<ContextState> context_;
  Launcher& launcher_;  // valid while the context is alive
  std::string name_;
  std::mutex mutex_;
  GraphArguments arguments_;
  std::vector<RecordedLaunch> launches_;
  GraphData data_;
  bool stays_bound_ = false;  // whether the launches are bound to data that they do not own
  CpuExecutor executor_;
  std::optional<Gpu::GraphCache> cuda_graphs_;
  std::optional<GpuReplay> gpu_replay_;  // from the second run on the same data
};

Graph record_graph(Context& context, std::string name, std::span<const std::string> argument_names,
                   std::span<const ArgumentType* const> argument_types,
                   const std::function<void(const ErasedValue* placeholders)>& body) {
  require_host(fmt::format("recording graph '{}'", name));
  auto state = std::make_shared<GraphState>(context, std::move(name), argument_names, argument_types);
  state->record(context, body);
  return Internals::make<Graph>(std::move(state));
}

namespace {

GraphState& checked(const std::shared_ptr<GraphState>& state) {
  if (!state) fail("an empty Graph handle was used; get graphs from lacuna::graph");
  return *state;
}

}  // namespace
}  // namespace detail

void Graph::run(std::initializer_list<std::pair<std::string_view, GraphValue>> arguments) const {
  detail::checked(state_).run(arguments);
}

void Graph::run(const std::map<std::string, GraphValue>& arguments) const { detail::checked(state_).run(arguments); }

}  // namespace lacuna
