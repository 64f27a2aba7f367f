#include "solvers/ordering/block_triangular.hpp"

#include <climits>

namespace lacuna::detail {

DiagonalBlocks find_diagonal_blocks(const Pattern& pattern) {
  constexpr int unvisited = -1;
  constexpr int placed = INT_MAX;
  struct Visit {
    int row;
    int earliest;  ///< The first arrival that can be reached from here.
    std::int64_t next_slot;
  };

  const int size = pattern.rows();
  DiagonalBlocks blocks{std::vector<int>(size)};
  std::vector<int> arrival(size, unvisited);  // a row's place among those that wait for a block
  std::vector<int> waiting;
  std::vector<Visit> path;
  const auto enter = [&](int row) {
    arrival[row] = static_cast<int>(waiting.size());
    waiting.push_back(row);
    path.push_back({row, arrival[row], pattern.offsets()[row]});
  };
  const auto leave = [&] {
    const Visit visit = path.back();
    path.pop_back();
    if (visit.earliest < arrival[visit.row]) {
      path.back().earliest = std::min(path.back().earliest, visit.earliest);
      return;
    }
    for (; std::ssize(waiting) > visit.earliest; waiting.pop_back()) {
      arrival[waiting.back()] = placed;
      blocks.block_of[waiting.back()] = blocks.count;
    }
    ++blocks.count;
  };

  // Blocks are found last to first. Starting from the last row keeps a triangular matrix in its order.
  for (int root = size - 1; root >= 0; --root) {
    if (arrival[root] == unvisited) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::int64_t end = pattern.offsets()[visit.row + 1];
      for (; visit.next_slot < end && arrival[pattern.indices()[visit.next_slot]] != unvisited; ++visit.next_slot) {
        visit.earliest = std::min(visit.earliest, arrival[pattern.indices()[visit.next_slot]]);
      }
      if (visit.next_slot == end) {
        leave();
      } else {
        enter(pattern.indices()[visit.next_slot++]);
      }
    }
  }
  for (int& block : blocks.block_of) block = blocks.count - 1 - block;
  return blocks;
}

}  // namespace lacuna::detail
