#pragma once

#include <gtest/gtest.h>

#include "tests/snode/model.hpp"
#include "tests/snode/on_gpu.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {

/// A tree of a random layout, with a field on every level, beside its model.
template <int Axes>
class Trial {
 public:
  using Cell = std::array<int, Axes>;

  Trial(Context& context, unsigned seed) : dice(seed), shape(dice, 600), model(shape), stays_on_gpu_(seed % 2 == 0) {
    for (int level = 0; level < levels(); ++level) {
      fields.push_back(node(level).template place<int>("f", {.background = background(level)}));
    }
    tree = shape.layout.finalize(context);
  }

  static int background(int level) { return -100 * level; }
  [[nodiscard]] int levels() const { return static_cast<int>(shape.levels.size()); }
  [[nodiscard]] const Node<Axes>& node(int level) const { return shape.levels[level].node; }
  int random_level() { return dice.one_in(2) ? shape.finest : dice.between(1, levels() - 1); }

  void write(int level, const Cell& cell, int value) {
    fields[level].write(cell, value);
    model.write(level, cell, value);
  }

  void change_both() {
    const int level = dice.between(1, static_cast<int>(shape.levels.size()) - 1);
    const auto cell = shape.random_cell(dice, level);
    const int choice = dice.below(50);
    if (stays_on_gpu_) keep_on_gpu(fields[0]);
    if (is_list(level) && choice < 16) {
      change_list(cell, choice);
    } else if (choice < 28) {
      fields[level].write(cell, choice);
      model.write(level, cell, choice);
    } else if (choice < 36) {
      tree.activate(shape.levels[level].node, cell);
      model.activate(level, cell);
    } else if (choice < 49) {
      tree.deactivate(shape.levels[level].node, cell);
      model.deactivate(level, cell);
    } else {
      tree.clear();
      model.deactivate(0, Cell{});
    }
  }

  void compare() {
    for (int level = 1; level < levels(); ++level) compare(level);
  }

  Dice dice;
  RandomLayout<Axes> shape;
  Model<Axes> model;
  std::vector<Field<int, Axes>> fields;
  Tree<Axes> tree;

 private:
  [[nodiscard]] bool is_list(int level) const { return shape.levels[level].kind == RandomLayout<Axes>::Kind::dynamic; }

  static Coordinates<Axes - 1> list_of(const std::array<int, Axes>& cell) {
    Coordinates<Axes - 1> list;
    std::copy_n(cell.begin(), Axes - 1, list.begin());
    return list;
  }

  void change_list(std::array<int, Axes> cell, int choice) {
    const auto& level = shape.levels[shape.finest];
    if (choice < 3 || model.length(cell) == level.size.back()) {
      tree.clear_list(level.node, list_of(cell));
      model.clear_list(cell);
      return;
    }
    cell.back() = model.length(cell);
    ASSERT_EQ(fields[shape.finest].append(list_of(cell), choice), cell.back());
    model.write(shape.finest, cell, choice);
  }

  void compare(int level) {
    const std::set<Cell> active = model.active_cells(level);
    const auto compare_cell = [&](const Cell& cell) {
      if (is_list(level)) {
        ASSERT_EQ(tree.length(node(level), list_of(cell)), model.length(cell));
      }
      ASSERT_EQ(tree.is_active(node(level), cell), model.is_active(level, cell))
          << fmt::format("{} at {}", level, cell);
      ASSERT_EQ(fields[level].read(cell), model.read(level, cell, background(level)))
          << fmt::format("{} at {}", level, cell);
    };
    shape.for_each_cell(level, compare_cell);
    std::ranges::for_each(active, compare_cell);
    ASSERT_EQ(tree.active_count(node(level)), std::ssize(active)) << level;
  }

  bool stays_on_gpu_;  // for its changes; left alone, a small tree soon moves to the host
};

/// Calls `body(context, seed, axes)` for each seed on 1 to 4 axes, until one fails. `axes` is an integral_constant.
template <class Body>
void for_each_seed(unsigned seeds, Body body) {
  TestContext context;
  const auto run = [&](auto axes) {
    for (unsigned seed = 0; seed < seeds && !::testing::Test::HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {} on {} axes", seed, axes()));
      body(context, seed, axes);
    }
  };
  run(std::integral_constant<int, 1>());
  run(std::integral_constant<int, 2>());
  run(std::integral_constant<int, 3>());
  run(std::integral_constant<int, 4>());
}

}  // namespace lacuna::testing
