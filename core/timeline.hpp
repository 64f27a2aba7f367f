// The part of a context's profile that needs no compiler: the cost of work on matrices, and the order of all events.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "core/memory.hpp"

namespace lacuna::detail {

class ContextState;

enum class MatrixWork { assembly, analysis, factorization, direct_solve, preconditioner, iterative_solve };

/// Always adds up each kind of MatrixWork. Between `start` and `stop` it also keeps the latest events, in a ring. Only
/// `start` and the two functions that return lists allocate. Safe from any thread.
class LACUNA_EXPORT Timeline {
 public:
  using Clock = std::chrono::steady_clock;

  /// The host does not see when a kernel runs on a GPU, so there it notes only the moment when the kernel is queued.
  enum class Category { kernel, queued, compile, matrix };

  struct Event {
    const char* name;
    Clock::time_point start;
    Clock::time_point end;
    int thread;
    Category category;
  };

  struct History {
    Clock::time_point start;    ///< No event starts earlier.
    std::vector<Event> events;  ///< Those of one thread are nested, and in the order of their ends.
    std::int64_t dropped = 0;
  };

  struct Total {
    const char* name;
    std::int64_t calls;
    double seconds;
  };

  explicit Timeline(ContextState& context);

  /// Throws MemoryError, and is then off.
  void start(std::int64_t most_events);
  void stop();
  [[nodiscard]] bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  /// Forgets the totals and the events.
  void reset();

  /// Notes an event that has just ended on this thread. The name lives as long as the context.
  void add(const char* name, Category category, Clock::time_point start, Clock::time_point end) {
    if (is_on()) append(name, category, start, end);
  }

  /// Only of work that has been done.
  [[nodiscard]] std::vector<Total> totals() const;
  /// Nothing while the timeline is off.
  [[nodiscard]] std::optional<History> history() const;

 private:
  friend class ScopedTimer;

  struct Counter {
    std::atomic<std::int64_t> calls = 0;
    std::atomic<Clock::rep> ticks = 0;
  };

  void count(MatrixWork work, Clock::duration time);
  void append(const char* name, Category category, Clock::time_point start, Clock::time_point end);

  std::shared_ptr<MemoryBudget> memory_;
  std::array<Counter, static_cast<int>(MatrixWork::iterative_solve) + 1> counters_;
  std::atomic<bool> is_on_ = false;

  mutable std::mutex mutex_;  // guards the rest
  Buffer<Event> ring_;
  std::int64_t appended_ = 0;
  Clock::time_point start_;
};

/// This takes a lock, so keep the result for work that can be as short as a microsecond. It dies with the context.
[[nodiscard]] LACUNA_EXPORT Timeline& timeline_of(ContextState& context);

/// Counts its own life as one call, even if an exception ends it. Within a call of the same kind on this thread, as
/// when a solver falls back on another, it counts nothing.
///
/// Reading the clock twice would slow the smallest solves by a tenth. So a caller may give a `size`, such as a count of
/// entries, that is equal only for calls that take about as long. While the timeline is off, a brief call then stands
/// for the next few of its size on this thread, which are counted but not timed.
class LACUNA_EXPORT ScopedTimer {
 public:
  ScopedTimer(Timeline& timeline, MatrixWork work, std::optional<std::int64_t> size = {});
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer();

 private:
  [[nodiscard]] bool is_nested() const;

  Timeline& timeline_;
  MatrixWork work_;
  std::optional<std::int64_t> size_;
  const ScopedTimer* outer_ = nullptr;
  std::optional<Timeline::Clock::time_point> start_;  // if the call is timed
};

}  // namespace lacuna::detail
