// What a tree should hold, in std::set and std::map.
#pragma once

#include <map>
#include <set>

#include "tests/support/random_layout.hpp"

namespace lacuna::testing {

inline int divide_down(int value, int divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }

/// The cells of a box, with the last axis running fastest.
template <int Axes>
std::vector<std::array<int, Axes>> box_of(const std::array<int, Axes>& first, const std::array<int, Axes>& extents) {
  std::vector<std::array<int, Axes>> cells(std::accumulate(extents.begin(), extents.end(), 1, std::multiplies()));
  for (int index = 0; index < std::ssize(cells); ++index) {
    for (int axis = Axes - 1, rest = index; axis >= 0; rest /= extents[axis--])
      cells[index][axis] = first[axis] + rest % extents[axis];
  }
  return cells;
}

template <int Axes>
class Model {
 public:
  using Shape = RandomLayout<Axes>;
  using Cell = typename Shape::Cell;
  using Cells = std::set<Cell>;

  explicit Model(const Shape& shape) : shape_(shape), active_(shape.levels.size()), values_(shape.levels.size()) {}

  [[nodiscard]] bool is_active(int level, const Cell& cell) const {
    if (level == 0) return true;
    if (shape_.levels[level].kind != Shape::Kind::dense) return active_[level].contains(cell);
    return is_active(shape_.levels[level].parent, parent_cell(level, cell));
  }

  [[nodiscard]] int read(int level, const Cell& cell, int background) const {
    const auto found = values_[level].find(cell);
    return found == values_[level].end() ? background : found->second;
  }

  /// Of the list that has this cell of the finest level.
  int length(const Cell& cell) { return lengths_[parent_cell(shape_.finest, cell)]; }

  void clear_list(Cell cell) {
    for (cell.back() = length(cell) - 1; cell.back() >= 0; --cell.back()) deactivate(shape_.finest, cell);
    cell.back() = 0;
    lengths_.erase(parent_cell(shape_.finest, cell));
  }

  void activate(int level, const Cell& cell) {
    if (level == 0) return;
    active_[level].insert(cell);
    if (shape_.levels[level].kind == Shape::Kind::dynamic) {
      int& length = lengths_[parent_cell(level, cell)];
      length = std::max(length, cell.back() + 1);
    }
    activate(shape_.levels[level].parent, parent_cell(level, cell));
  }

  void write(int level, const Cell& cell, int value) {
    activate(level, cell);
    values_[level][cell] = value;
  }

  void deactivate(int level, const Cell& cell) { deactivate(level, Cells{cell}); }

  void deactivate(int level, const Cells& cells) {
    std::erase_if(lengths_, [&](const auto& each) { return lies_in(shape_.finest - 1, each.first, level, cells); });
    for (int below = 1; below < std::ssize(active_); ++below) {
      std::erase_if(active_[below], [&](const Cell& each) { return lies_in(below, each, level, cells); });
      std::erase_if(values_[below], [&](const auto& each) { return lies_in(below, each.first, level, cells); });
    }
  }

  [[nodiscard]] Cells active_cells(int level) const {
    if (level == 0) return {Cell{}};
    const auto& info = shape_.levels[level];
    if (info.kind != Shape::Kind::dense) return active_[level];
    Cells cells;
    for (const Cell& above : active_cells(info.parent)) {
      Cell first;
      for (int axis = 0; axis < Axes; ++axis) {
        first[axis] = (above[axis] - shape_.levels[info.parent].origin[axis]) * info.extents[axis] + info.origin[axis];
      }
      for (const Cell& cell : box_of<Axes>(first, info.extents)) cells.insert(cell);
    }
    return cells;
  }

  [[nodiscard]] bool is_inside(int level, const Cell& cell) const {
    const auto& info = shape_.levels[level];
    if (info.kind == Shape::Kind::hash) return true;
    if (info.kind == Shape::Kind::dynamic && (cell.back() < 0 || cell.back() >= info.size.back())) return false;
    if (info.parent != 0) return is_inside(info.parent, parent_cell(level, cell));
    for (int axis = 0; axis < Axes; ++axis) {
      if (cell[axis] < info.origin[axis] || cell[axis] >= info.origin[axis] + info.size[axis]) return false;
    }
    return true;
  }

  /// The cell of `outer_level`, which is at or above `level`, that holds this one.
  [[nodiscard]] Cell cell_above(int level, const Cell& cell, int outer_level) const {
    return level == outer_level ? cell : cell_above(shape_.levels[level].parent, parent_cell(level, cell), outer_level);
  }

  /// Whether the cell holds any value but the background, or a list with a length, on its own level or below.
  [[nodiscard]] bool holds_data(int level, const Cell& cell) const {
    const Cells cells{cell};
    for (const auto& [list, length] : lengths_) {
      if (length > 0 && lies_in(shape_.finest - 1, list, level, cells)) return true;
    }
    for (int below = level; below < std::ssize(values_); ++below) {
      for (const auto& each : values_[below]) {
        if (lies_in(below, each.first, level, cells)) return true;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] Cell parent_cell(int level, Cell cell) const {
    const auto& info = shape_.levels[level];
    if (info.parent == 0) return {};
    for (int axis = 0; axis < Axes; ++axis) {
      cell[axis] =
          divide_down(cell[axis] - info.origin[axis], info.extents[axis]) + shape_.levels[info.parent].origin[axis];
    }
    return cell;
  }

  [[nodiscard]] bool lies_in(int level, const Cell& cell, int outer_level, const Cells& outer_cells) const {
    if (level <= outer_level) return level == outer_level && outer_cells.contains(cell);
    return lies_in(shape_.levels[level].parent, parent_cell(level, cell), outer_level, outer_cells);
  }

  const Shape& shape_;
  std::vector<Cells> active_;
  std::vector<std::map<Cell, int>> values_;
  std::map<Cell, int> lengths_;
};

}  // namespace lacuna::testing
