// Random operations on random layouts, beside a model made of std::map and std::set.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "tests/support/random_layout.hpp"

namespace lacuna::testing {
namespace {

template <int Axes>
class Model {
 public:
  using Shape = RandomLayout<Axes>;
  using Cell = typename Shape::Cell;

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

  void deactivate(int level, const Cell& cell) {
    std::erase_if(lengths_, [&](const auto& each) { return lies_in(shape_.finest - 1, each.first, level, cell); });
    for (int below = 1; below < std::ssize(active_); ++below) {
      std::erase_if(active_[below], [&](const Cell& each) { return lies_in(below, each, level, cell); });
      std::erase_if(values_[below], [&](const auto& each) { return lies_in(below, each.first, level, cell); });
    }
  }

 private:
  [[nodiscard]] Cell parent_cell(int level, Cell cell) const {
    const auto& info = shape_.levels[level];
    for (int axis = 0; axis < Axes; ++axis) {
      cell[axis] = (cell[axis] - info.origin[axis]) / info.extents[axis] + shape_.levels[info.parent].origin[axis];
    }
    return cell;
  }

  [[nodiscard]] bool lies_in(int level, const Cell& cell, int outer_level, const Cell& outer_cell) const {
    if (level <= outer_level) return level == outer_level && cell == outer_cell;
    return lies_in(shape_.levels[level].parent, parent_cell(level, cell), outer_level, outer_cell);
  }

  const Shape& shape_;
  std::vector<std::set<Cell>> active_;
  std::vector<std::map<Cell, int>> values_;
  std::map<Cell, int> lengths_;
};

template <int Axes>
class Trial {
 public:
  Trial(Context& context, unsigned seed) : dice_(seed), shape_(dice_, 600), model_(shape_) {
    for (int level = 0; level < std::ssize(shape_.levels); ++level) {
      fields_.push_back(shape_.levels[level].node.template place<int>("f", {.background = background(level)}));
    }
    tree_ = shape_.layout.finalize(context);
  }

  void run() {
    SCOPED_TRACE(shape_.describe());
    for (int round = 0; round < 4 && !::testing::Test::HasFailure(); ++round) {
      for (int step = 0; step < 25; ++step) change_both();
      for (int level = 1; level < std::ssize(shape_.levels); ++level) compare(level);
    }
  }

 private:
  static int background(int level) { return -100 * level; }

  void change_both() {
    const int level = dice_.between(1, static_cast<int>(shape_.levels.size()) - 1);
    const auto cell = shape_.random_cell(dice_, level);
    const int choice = dice_.below(50);
    if (is_list(level) && choice < 16) {
      change_list(cell, choice);
    } else if (choice < 28) {
      fields_[level].write(cell, choice);
      model_.write(level, cell, choice);
    } else if (choice < 36) {
      tree_.activate(shape_.levels[level].node, cell);
      model_.activate(level, cell);
    } else if (choice < 49) {
      tree_.deactivate(shape_.levels[level].node, cell);
      model_.deactivate(level, cell);
    } else {
      tree_.clear();
      model_.deactivate(0, {});
    }
  }

  [[nodiscard]] bool is_list(int level) const { return shape_.levels[level].kind == RandomLayout<Axes>::Kind::dynamic; }

  static Coordinates<Axes - 1> list_of(const std::array<int, Axes>& cell) {
    Coordinates<Axes - 1> list;
    std::copy_n(cell.begin(), Axes - 1, list.begin());
    return list;
  }

  void change_list(std::array<int, Axes> cell, int choice) {
    const auto& level = shape_.levels[shape_.finest];
    if (choice < 3 || model_.length(cell) == level.size.back()) {
      tree_.clear_list(level.node, list_of(cell));
      model_.clear_list(cell);
      return;
    }
    cell.back() = model_.length(cell);
    ASSERT_EQ(fields_[shape_.finest].append(list_of(cell), choice), cell.back());
    model_.write(shape_.finest, cell, choice);
  }

  void compare(int level) {
    const Node<Axes>& node = shape_.levels[level].node;
    std::int64_t count = 0;
    shape_.for_each_cell(level, [&](const auto& cell) {
      count += model_.is_active(level, cell);
      if (is_list(level)) {
        ASSERT_EQ(tree_.length(node, list_of(cell)), model_.length(cell));
      }
      ASSERT_EQ(tree_.is_active(node, cell), model_.is_active(level, cell)) << fmt::format("{} at {}", level, cell);
      ASSERT_EQ(fields_[level].read(cell), model_.read(level, cell, background(level)))
          << fmt::format("{} at {}", level, cell);
    });
    ASSERT_EQ(tree_.active_count(node), count) << level;
  }

  Dice dice_;
  RandomLayout<Axes> shape_;
  Model<Axes> model_;
  std::vector<Field<int, Axes>> fields_;
  Tree<Axes> tree_;
};

template <int Axes>
void run_trials() {
  Context context;
  for (unsigned seed = 0; seed < 60 && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Trial<Axes>(context, seed).run();
  }
}

TEST(RandomTopology, AgreesWithAMapOnOneAxis) { run_trials<1>(); }
TEST(RandomTopology, AgreesWithAMapOnTwoAxes) { run_trials<2>(); }
TEST(RandomTopology, AgreesWithAMapOnThreeAxes) { run_trials<3>(); }
TEST(RandomTopology, AgreesWithAMapOnFourAxes) { run_trials<4>(); }

}  // namespace
}  // namespace lacuna::testing
