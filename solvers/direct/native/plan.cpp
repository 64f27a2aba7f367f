#include "solvers/direct/native/plan.hpp"

#include <numeric>

#include "solvers/direct/dense/panel.hpp"

namespace lacuna::detail {
namespace {

Groups find_children(std::span<const Supernode> nodes) {
  std::vector<int> parents(nodes.size());
  std::ranges::transform(nodes, parents.begin(), &Supernode::parent);
  return {parents, static_cast<int>(nodes.size())};
}

}  // namespace

Plan::Plan(std::shared_ptr<const Symbolic> symbolic, int threads)
    : symbolic_(std::move(symbolic)),
      children_(find_children(symbolic_->supernodes.nodes)),
      schedule_(symbolic_->supernodes.nodes, {0, size()}, threads),
      places_(size() + 1) {
  for (int index = 0; index < size(); ++index) {
    places_[index + 1].panel = places_[index].panel + trapezoid(node(index).width, node(index).border);
    places_[index + 1].border = places_[index].border + node(index).border;
  }
  for (const Range task : schedule_.tasks()) shelve(task);
}

void Plan::shelve(Range task) {
  for (int index = task.end - 1; index >= task.begin; --index) {
    const int parent = node(index).parent;
    if (parent < 0 || parent >= task.end) continue;
    places_[index].shelf = places_[parent].shelf == Shelf::bottom ? Shelf::top : Shelf::bottom;
  }
  std::array<std::int64_t, 3> used{};
  for (int index = task.begin; index < task.end; ++index) {
    std::int64_t& height = used[static_cast<int>(places_[index].shelf)];
    places_[index].contribution = std::exchange(height, height + triangle(node(index).border));
    for (const int child : children(index))
      used[static_cast<int>(places_[child].shelf)] -= triangle(node(child).border);
  }
}

std::int64_t Plan::stack_size(Range task) const {
  const auto stacked = [&](int index) { return places_[index].shelf == Shelf::own ? 0 : triangle(node(index).border); };
  std::int64_t used = 0;
  std::int64_t most = 0;
  for (int index = task.begin; index < task.end; ++index) {
    used += stacked(index);
    most = std::max(most, used);
    for (const int child : children(index)) used -= stacked(child);
  }
  return most;
}

std::int64_t Plan::working_size() const {
  std::int64_t stack = 0;
  for (const Range task : schedule_.tasks()) stack = std::max(stack, stack_size(task));
  const auto owned = [&](int index) { return places_[index].shelf == Shelf::own ? triangle(node(index).border) : 0; };
  std::int64_t packed = 0;
  std::int64_t waiting = 0;
  std::int64_t most_waiting = 0;
  for (int index = 0; index < size(); ++index) {
    const std::int64_t height = node(index).width + node(index).border;
    packed = std::max(packed, 2 * height * std::min(node(index).width, update_depth));
    waiting += owned(index);
    most_waiting = std::max(most_waiting, waiting);
    for (const int child : children(index)) waiting -= owned(child);
  }
  return most_waiting + (stack + packed) * schedule_.workers();
}

std::int64_t Plan::unlisted_bytes() const { return 2 * (places_.back().border - borders_.size()) * sizeof(int); }

void Plan::list_borders(ContextState& context) {
  if (unlisted_bytes() == 0) return;
  Buffer<int> borders(context.memory(), places_.back().border, "the analysis");
  Buffer<int> rows_in_parent(context.memory(), borders.size(), "the analysis");

  const Graph& graph = symbolic_->graph;
  std::vector<int> owner(graph.size(), size());
  std::vector<int> last_seen(size(), -1);
  std::vector<int> listed(size());
  int current = 0;
  int position = 0;
  // A row of L lies in every supernode on the paths from its entries up to its own. Taking the rows in order, and
  // walking those paths, leaves each list sorted.
  for (const int vertex : symbolic_->supernodes.vertices) {
    if (position == node(current).first + node(current).width) ++current;
    owner[vertex] = current;
    const int weight = graph.weight(vertex);
    for (const int neighbor : graph.edges->row(vertex)) {
      for (int index = owner[neighbor]; index < current && last_seen[index] != vertex; index = node(index).parent) {
        const int parent = node(index).parent;
        const int row_above = parent == current
                                  ? position - node(parent).first
                                  : node(parent).width + listed[parent] - (last_seen[parent] == vertex ? weight : 0);
        const std::int64_t next = places_[index].border + listed[index];
        std::iota(&borders[next], &borders[next] + weight, position);
        std::iota(&rows_in_parent[next], &rows_in_parent[next] + weight, row_above);
        listed[index] += weight;
        last_seen[index] = vertex;
      }
    }
    position += weight;
  }
  borders_ = std::move(borders);
  rows_in_parent_ = std::move(rows_in_parent);
}

}  // namespace lacuna::detail
