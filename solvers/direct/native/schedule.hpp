#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "solvers/direct/dense/trapezoid.hpp"
#include "solvers/direct/supernodes.hpp"

namespace lacuna::detail {

/// The tree of supernodes, cut into tasks. A task is a range of supernodes that one thread takes in order: some small
/// sibling subtrees, or a stretch of the top of the tree. The results do not depend on the cut.
class Schedule {
 public:
  /// `trees` is a range of the nodes that holds whole trees.
  Schedule(std::span<const Supernode> nodes, Range trees, int threads);

  [[nodiscard]] std::span<const Range> tasks() const { return tasks_; }
  [[nodiscard]] int workers() const { return workers_; }

  /// Runs each task after those below it. Tasks that run at once have different numbers below `workers()`.
  void upward(ContextState& context, const std::function<void(int worker, Range task)>& work) const;

  /// Runs each task after the one above it.
  void downward(ContextState& context, const std::function<void(Range task)>& work) const;

 private:
  void cut(std::span<const Supernode> nodes, Range trees, int threads);

  std::vector<Range> tasks_;  // in postorder
  std::vector<int> parents_;  // of tasks; those at the top have one past the last
  Groups children_;
  std::vector<int> leaves_;
  int workers_ = 1;
};

/// For tasks to agree on the first place where any of them failed.
inline void lower_to(std::atomic<int>& least, int value) {
  int seen = least;
  while (value < seen && !least.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace lacuna::detail
