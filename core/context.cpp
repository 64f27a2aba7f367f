#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>

#include "core/context_state.hpp"
#include "core/fail.hpp"
#include "core/gpu/gpu.hpp"
#include "core/platform/floating_point.hpp"
#include "core/tracing.hpp"

namespace lacuna {
namespace detail {
namespace {

ContextOptions checked(ContextOptions options) {
  if (options.threads < 0) fail("threads is {}; give a positive count, or 0 for every core", options.threads);
  if (options.memory_limit < 0) fail("memory_limit is {}; give a positive size, or 0", options.memory_limit);
  if (options.cache_limit < 0) fail("cache_limit is {}; give a positive size", options.cache_limit);
  if (options.kernel_limit < 1) fail("kernel_limit is {}; give a positive count", options.kernel_limit);
  if (options.use_host_arena && options.threads != 0) fail("set threads or use_host_arena, but not both");
  if (options.cuda.ordinal < 0) fail("cuda.ordinal is {}; cards count from 0", options.cuda.ordinal);
  if (options.device == Device::cuda && options.execution != Execution::simd) {
    fail("Execution::scalar and Execution::interpreter run on the CPU; leave `execution` alone with Device::cuda");
  }
  return options;
}

/// oneTBB prints a warning when asked for more threads than the process allows.
int usable_threads(int wanted) {
  const auto allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return static_cast<int>(std::min<std::size_t>(wanted > 0 ? wanted : tbb::info::default_concurrency(), allowed));
}

}  // namespace

struct ContextState::Arena : tbb::task_arena {
  using tbb::task_arena::task_arena;
};

ContextState::ContextState(Context& owner, const ContextOptions& options)
    : owner_(owner),
      options_(checked(options)),
      gpu_(options.device == Device::cuda ? std::make_shared<Gpu>(options.cuda) : nullptr),
      memory_(std::make_shared<MemoryBudget>(options.memory_limit, gpu_ ? gpu_->properties().memory : 0,
                                             options.self_checks.guard_pages)) {
  if (!options.use_host_arena) arena_ = std::make_unique<Arena>(usable_threads(options.threads));
}

ContextState::~ContextState() = default;

void ContextState::close() {
  alive_ = false;
  services_.clear();
  if (gpu_) gpu_->close();
  arena_.reset();
}

void ContextState::require_alive(std::string_view user) const {
  if (!alive_) fail("{} was used after its context was destroyed", user);
}

int ContextState::threads() const {
  return arena_ ? arena_->max_concurrency() : tbb::this_task_arena::max_concurrency();
}

void ContextState::execute(const std::function<void()>& work) {
  // A task group of its own keeps the work from being cancelled along with the host's task that called it. The group
  // also passes this floating-point mode on to the other threads.
  const auto in_own_group = [&] {
    const DefaultFloatingPoint mode;
    tbb::task_group_context own(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
    tbb::task_group(own).run_and_wait(work);
  };
  const auto isolated = [&] { tbb::this_task_arena::isolate(in_own_group); };
  if (arena_) {
    arena_->execute(isolated);
  } else {
    isolated();
  }
}

void ContextState::parallel_for(std::int64_t count, std::int64_t grain,
                                const std::function<void(std::int64_t, std::int64_t)>& body) {
  if (count <= 0) return;
  if (count <= grain || threads() == 1) {
    const DefaultFloatingPoint mode;
    return body(0, count);
  }
  using Range = tbb::blocked_range<std::int64_t>;
  const auto work = [&] {
    tbb::parallel_for(Range(0, count, std::max<std::int64_t>(grain, 1)),
                      [&](const Range& piece) { body(piece.begin(), piece.end()); });
  };
  execute(std::ref(work));  // a reference, so that nothing is allocated
}

void require_same_context(const ContextState& a, const ContextState& b, std::string_view what) {
  if (&a != &b) fail("{} belong to different contexts; create them with the same one", what);
}

}  // namespace detail

Context::Context(const ContextOptions& options) : state_(std::make_shared<detail::ContextState>(*this, options)) {}

Context::~Context() { state_->close(); }

void Context::synchronize() {
  detail::require_host("Context::synchronize");
  if (state_->gpu()) state_->gpu()->finish();
}

Device Context::device() const { return state_->options().device; }

std::string Context::device_name() const { return state_->gpu() ? state_->gpu()->properties().name : "CPU"; }

int Context::threads() const { return state_->threads(); }

std::int64_t Context::memory_limit() const { return state_->memory()->limit(); }

ContextStatistics Context::statistics() const {
  const detail::ContextState::Counters& counters = state_->counters();
  return {.bytes_held = state_->memory()->held(),
          .peak_bytes_held = state_->memory()->peak(),
          .kernels_compiled = counters.kernels_compiled,
          .kernels_from_cache = counters.kernels_from_cache,
          .compile_seconds = counters.compile_seconds,
          .block_lists_built = counters.block_lists_built};
}

}  // namespace lacuna
