#pragma once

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
  /// What one thread does with each of its tasks. It may keep memory from one to the next.
  using Worker = std::function<void(Range)>;

  Schedule(std::span<const Supernode> nodes, int threads);

  [[nodiscard]] std::span<const Range> tasks() const { return tasks_; }
  [[nodiscard]] int workers() const { return workers_; }

  /// Runs each task after those below it.
  void upward(ContextState& context, const std::function<Worker()>& make_worker) const;

  /// Runs each task after the one above it.
  void downward(ContextState& context, const Worker& work) const;

 private:
  void cut(std::span<const Supernode> nodes, int threads);

  std::vector<Range> tasks_;  // in postorder
  std::vector<int> parents_;  // of tasks; those at the top have one past the last
  Groups children_;
  std::vector<int> leaves_;
  int workers_ = 1;
};

}  // namespace lacuna::detail
