// Terms that wait for a lock. Taking a lock for a single term, and then waiting for its cell to come from memory, costs
// a hundred times as much as the addition. So a thread queues such terms by their locks, and adds a queue at a time,
// with all its cells on their way at once.
#pragma once

#include <cstring>
#include <mutex>

#include "runtime/cpu/tile_locks.hpp"

namespace lacuna::detail {

/// One thread's terms for one plan. All the calls of one loop name the same type of number.
class Backlog {
 public:
  /// Forgets the terms of a loop that failed.
  void begin(TileLocks* locks, const std::shared_ptr<MemoryBudget>& budget) {
    locks_ = locks;
    budget_ = &budget;
    if (std::exchange(is_used_, false)) lengths_ = {};
  }

  /// Throws MemoryError.
  template <class Number>
  void add(int lock, std::byte* place, Number number) {
    if (terms_.bytes() == 0) terms_ = {*budget_, TileLocks::count * longest_queue, "a scatter"};
    is_used_ = true;
    Term& term = terms_[lock * longest_queue + lengths_[lock]];
    term.place = place;
    std::memcpy(&term.number, &number, sizeof(number));
    if (++lengths_[lock] == longest_queue) settle<Number>(lock);
  }

  template <class Number>
  void finish() {
    for (int lock = 0; is_used_ && lock < TileLocks::count; ++lock) {
      if (lengths_[lock] > 0) settle<Number>(lock);
    }
    is_used_ = false;
  }

  [[nodiscard]] bool is_used() const { return is_used_; }
  [[nodiscard]] std::int64_t bytes() const { return terms_.bytes(); }

 private:
  static constexpr std::int64_t longest_queue = 32;

  struct Term {
    std::byte* place;
    std::uint64_t number;
  };

  template <class Number>
  void settle(int lock) {
    const std::span<const Term> queue(&terms_[lock * longest_queue], std::exchange(lengths_[lock], 0));
    for (const Term& term : queue) __builtin_prefetch(term.place, /*for writing*/ 1);
    const std::scoped_lock held((*locks_)[lock]);
    for (const Term& term : queue) {
      Number number{};
      std::memcpy(&number, &term.number, sizeof(number));
      *reinterpret_cast<Number*>(term.place) += number;
    }
  }

  TileLocks* locks_ = nullptr;
  const std::shared_ptr<MemoryBudget>* budget_ = nullptr;
  Buffer<Term> terms_;
  std::array<std::uint8_t, TileLocks::count> lengths_{};
  bool is_used_ = false;
};

}  // namespace lacuna::detail
