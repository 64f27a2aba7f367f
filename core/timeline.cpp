#include "core/timeline.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/context_state.hpp"

namespace lacuna::detail {
namespace {

constexpr std::array matrix_work_names{"(assembly)",     "(analysis)",       "(factorization)",
                                       "(direct solve)", "(preconditioner)", "(iterative solve)"};

constexpr std::chrono::microseconds longest_brief_call{5};
constexpr int calls_between_samples = 31;

/// A call that was timed, and that stands for others of its size.
struct Sample {
  std::int64_t size = 0;
  Timeline::Clock::duration time{};
  int uses_left = 0;
};

struct ThreadTiming {
  std::array<Sample, matrix_work_names.size()> samples{};
  const ScopedTimer* innermost = nullptr;
  Timeline::Clock::time_point last_boundary{};  // when an event last began or ended
  int id = 0;                                   // the system's, once it is needed
};

constinit thread_local ThreadTiming thread_timing;

}  // namespace

Timeline::Timeline(ContextState& context) : memory_(context.memory()) {}

void Timeline::start(std::int64_t most_events) {
  stop();
  const std::scoped_lock lock(mutex_);
  ring_ = {memory_, most_events, "the timeline"};
  appended_ = 0;
  start_ = Clock::now();
  is_on_ = true;
}

void Timeline::stop() {
  const std::scoped_lock lock(mutex_);
  is_on_ = false;
  ring_ = {};
}

void Timeline::reset() {
  for (Counter& counter : counters_) {
    counter.calls = 0;
    counter.ticks = 0;
  }
  const std::scoped_lock lock(mutex_);
  appended_ = 0;
  start_ = Clock::now();
}

void Timeline::count(MatrixWork work, Clock::duration time) {
  Counter& counter = counters_[static_cast<int>(work)];
  counter.calls.fetch_add(1, std::memory_order_relaxed);
  counter.ticks.fetch_add(time.count(), std::memory_order_relaxed);
}

void Timeline::append(const char* name, Category category, Clock::time_point start, Clock::time_point end) {
  ThreadTiming& thread = thread_timing;
  if (thread.id == 0) thread.id = gettid();
  // A kernel is compiled in stages, whose times are added up. Other events may lie between the stages.
  if (category == Category::compile) start = std::max(start, thread.last_boundary);
  thread.last_boundary = end;
  const std::scoped_lock lock(mutex_);
  if (!is_on_ || end < start_) return;
  ring_[appended_++ % ring_.size()] = {name, std::max(start, start_), end, thread.id, category};
}

std::vector<Timeline::Total> Timeline::totals() const {
  static_assert(matrix_work_names.size() == std::tuple_size_v<decltype(counters_)>);
  std::vector<Total> totals;
  for (std::size_t work = 0; work < counters_.size(); ++work) {
    const std::int64_t calls = counters_[work].calls;
    const std::chrono::duration<double> time = Clock::duration(counters_[work].ticks.load());
    if (calls > 0) totals.push_back({matrix_work_names[work], calls, time.count()});
  }
  return totals;
}

std::optional<Timeline::History> Timeline::history() const {
  const std::scoped_lock lock(mutex_);
  if (!is_on_) return std::nullopt;
  History history{.start = start_, .dropped = std::max<std::int64_t>(appended_ - ring_.size(), 0)};
  history.events.reserve(appended_ - history.dropped);
  for (std::int64_t k = history.dropped; k < appended_; ++k) history.events.push_back(ring_[k % ring_.size()]);
  return history;
}

Timeline& timeline_of(ContextState& context) { return context.service<Timeline>(); }

ScopedTimer::ScopedTimer(Timeline& timeline, MatrixWork work, std::optional<std::int64_t> size)
    : timeline_(timeline), work_(work), size_(size) {
  ThreadTiming& thread = thread_timing;
  outer_ = std::exchange(thread.innermost, this);
  if (is_nested()) return;
  Sample& sample = thread.samples[static_cast<int>(work)];
  if (sample.uses_left > 0 && size == sample.size && !timeline.is_on()) {
    --sample.uses_left;
    timeline.count(work, sample.time);
  } else {
    start_ = thread.last_boundary = Timeline::Clock::now();
  }
}

ScopedTimer::~ScopedTimer() {
  ThreadTiming& thread = thread_timing;
  thread.innermost = outer_;
  if (!start_) return;
  const Timeline::Clock::time_point end = Timeline::Clock::now();
  const Timeline::Clock::duration time = end - *start_;
  const int kind = static_cast<int>(work_);
  if (size_) thread.samples[kind] = {*size_, time, time <= longest_brief_call ? calls_between_samples : 0};
  timeline_.count(work_, time);
  timeline_.add(matrix_work_names[kind], Timeline::Category::matrix, *start_, end);
}

bool ScopedTimer::is_nested() const {
  for (const ScopedTimer* timer = outer_; timer != nullptr; timer = timer->outer_) {
    if (timer->work_ == work_ && &timer->timeline_ == &timeline_) return true;
  }
  return false;
}

}  // namespace lacuna::detail
