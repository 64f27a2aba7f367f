#include "solvers/direct/native/schedule.hpp"

#include <tbb/task_group.h>

#include <atomic>
#include <climits>

namespace lacuna::detail {
namespace {

constexpr double tasks_a_thread = 8;
constexpr double least_task = 1e6;

/// In flops, with an allowance for moving the entries of a front.
double work_of(const Supernode& node) {
  constexpr double flops_an_entry = 20;
  constexpr double flops_a_front = 4000;
  const auto entries = static_cast<double>(triangle(node.width + node.border));
  return elimination_flops(node.width, node.border) + flops_an_entry * entries + flops_a_front;
}

}  // namespace

Schedule::Schedule(std::span<const Supernode> nodes, Range trees, int threads) {
  cut(nodes, trees, threads);
  const auto count = static_cast<int>(tasks_.size());
  for (const Range& task : tasks_) {
    const int above = nodes[task.end - 1].parent;
    const auto owner = std::ranges::upper_bound(tasks_, above, {}, &Range::end);
    parents_.push_back(above < 0 ? count : static_cast<int>(owner - tasks_.begin()));
  }
  children_ = Groups(parents_, count + 1);
  for (int task = 0; task < count; ++task) {
    if (children_[task].empty()) leaves_.push_back(task);
  }
  workers_ = std::clamp(static_cast<int>(leaves_.size()), 1, threads);
}

void Schedule::cut(std::span<const Supernode> nodes, Range trees, int threads) {
  struct Subtree {
    double work = 0;
    int first_child = INT_MAX;
  };
  std::vector<Subtree> subtrees(trees.size());
  const auto below = [&](int node) -> Subtree& { return subtrees[node - trees.begin]; };
  double total = 0;
  for (int node = trees.begin; node < trees.end; ++node) {
    const int parent = nodes[node].parent;
    below(node).work += work_of(nodes[node]);
    (parent < 0 ? total : below(parent).work) += below(node).work;
    if (parent >= 0) below(parent).first_child = std::min(below(parent).first_child, node);
  }

  const double limit = threads == 1 ? 2 * total : std::max(total / (tasks_a_thread * threads), least_task);
  double batch_work = limit;
  for (int node = trees.begin; node < trees.end; ++node) {
    const int parent = nodes[node].parent;
    const bool is_small = below(node).work <= limit;
    if (is_small && parent >= 0 && below(parent).work <= limit) continue;
    // A small subtree joins its siblings while there is room. A large node follows on if all its children just ran.
    const bool joins =
        !tasks_.empty() && nodes[tasks_.back().end - 1].parent == (is_small ? parent : node) &&
        (is_small ? batch_work + below(node).work <= limit : below(node).first_child >= tasks_.back().begin);
    if (!joins) tasks_.push_back({tasks_.empty() ? trees.begin : tasks_.back().end});
    tasks_.back().end = node + 1;
    batch_work = below(node).work + (joins ? batch_work : 0);
  }
}

void Schedule::upward(ContextState& context, const std::function<void(int, Range)>& work) const {
  if (tasks_.size() == 1) return context.execute([&] { work(0, tasks_.front()); });
  const auto count = static_cast<int>(tasks_.size());
  std::vector<std::atomic<std::size_t>> finished_children(count);
  // Leaves are taken in order, which keeps few contribution blocks alive. The thread of a last child runs the parent.
  std::atomic<std::size_t> next_leaf = 0;
  const auto climb = [&](int worker) {
    for (std::size_t leaf = next_leaf++; leaf < leaves_.size(); leaf = next_leaf++) {
      int task = leaves_[leaf];
      do {
        work(worker, tasks_[task]);
        task = parents_[task];
      } while (task < count && ++finished_children[task] == children_[task].size());
    }
  };
  context.execute([&] {
    tbb::task_group group;
    for (int helper = 1; helper < workers_; ++helper) group.run([&, helper] { climb(helper); });
    group.run_and_wait([&] { climb(0); });
  });
}

void Schedule::downward(ContextState& context, const std::function<void(Range)>& work) const {
  context.execute([&] {
    tbb::task_group group;
    const std::function<void(int)> start_children = [&](int parent) {
      for (const int task : children_[parent]) {
        group.run([&, task] {
          work(tasks_[task]);
          start_children(task);
        });
      }
    };
    group.run_and_wait([&] { start_children(static_cast<int>(tasks_.size())); });
  });
}

}  // namespace lacuna::detail
