#pragma once

#include <random>
#include <vector>

#include "core/memory.hpp"
#include "runtime/module/long_sums.hpp"

namespace lacuna::detail {

/// The totals that one thread has drained during one loop (see runtime/module/long_sums.hpp). Its random choices are
/// the same in every loop, and depend on no address.
class LongSums : public DrainTimer {
 public:
  /// The loop has this many iterations, each of which adds to about this many windows. `adds_in_place` says that some
  /// windows go straight to the real cells.
  void begin(const std::shared_ptr<MemoryBudget>& budget, std::int64_t iterations, std::int64_t windows,
             bool adds_in_place);

  /// Answers the timer for this many lanes, and gives whether the loop is in its *opening*. There every addition gets a
  /// look, so a cell that is crowded from the start loses nothing. Afterwards the timer is set to a random time, so
  /// that no pattern of indices can hide a cell.
  bool restart_timer(int lanes);
  /// Brings the next drain closer, since this many tiles or loose windows have been added to their real cells.
  void count_closings(std::int64_t closings) { additions_left -= additions_a_closing * closings; }
  /// A random number below `count`.
  [[nodiscard]] int choose(int count) { return static_cast<int>((random_() >> 32) * count >> 32); }
  /// Whether to drain a window that has been chosen. One that is chosen only once has too few additions to be worth an
  /// entry, and one that has been drained needs no more than a drain for each run.
  [[nodiscard]] bool is_worth_draining(std::uint64_t window);

  /// Answers the timer for one lane of an atomic addition. Throws MemoryError.
  void look_at_atomic(float& place);
  /// Moves the number to its long sum. Other threads may add to it atomically meanwhile. Throws MemoryError.
  void drain(float& place);
  /// Adds each long sum back to its place, which no other thread may be using.
  void restore() noexcept;

  [[nodiscard]] std::int64_t bytes() const { return entries_.bytes() + std::ssize(marks_) / 8; }

 private:
  static constexpr std::int64_t first_size = 256;
  static constexpr std::int64_t additions_a_closing = 32;
  static constexpr int looks_a_drain = additions_a_drain / additions_a_look;

  enum Mark { chosen, drained, mark_count };

  /// Gives whether the window probably had the mark already.
  bool set_mark(std::uint64_t window, Mark mark);
  /// The place's entry, or else the free one where that belongs.
  [[nodiscard]] LongSum& find(const float* place);
  void grow();

  std::shared_ptr<MemoryBudget> budget_;
  Buffer<LongSum> entries_;
  std::int64_t count_ = 0;
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0> random_;  // Knuth's
  bool takes_looks_ = false;
  std::int64_t opening_left_ = 0;  // in additions
  std::int64_t repeated_looks_ = 0;
  std::int64_t marked_windows_ = 0;  // the size of the set of hashes in `marks_`
  std::vector<bool> marks_;          // empty until the loop needs it
};

}  // namespace lacuna::detail
