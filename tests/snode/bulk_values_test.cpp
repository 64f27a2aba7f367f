// Filling and copying fields of random layouts, beside a std::map.
#include <lacuna/core/struct.hpp>

#include "tests/snode/trial.hpp"
#include "tests/support/errors.hpp"

namespace {

/// Numbers of every size, a vector and padding.
struct Mixed {
  std::int8_t flag;
  Eigen::Vector3f velocity;
  std::int16_t tag;
  double mass;

  bool operator==(const Mixed&) const = default;
};

Mixed mixed(int n) {
  return {static_cast<std::int8_t>(n), Eigen::Vector3f(n, n + 1, n + 2), static_cast<std::int16_t>(3 * n), n + 0.5};
}

}  // namespace

LACUNA_STRUCT(Mixed, flag, velocity, tag, mass);

namespace lacuna::testing {
namespace {

/// A field of structs on one level of a random layout, with a second constant. What it holds is known through the calls
/// for single cells, which other tests check.
template <int Axes>
struct Sample {
  using Cell = std::array<int, Axes>;
  struct State {
    bool active;
    Mixed value;
  };

  Sample(Context& context, unsigned seed) : dice(seed), shape(dice, 600), model(shape) {
    level = dice.one_in(4) ? dice.between(1, shape.finest) : shape.finest;
    node = shape.levels[level].node;
    const Storage storage = dice.pick({Storage::separate, Storage::interleaved});
    field = node.template place<Mixed>("f", {mixed(dice.pick({-1, -2})), mixed(-9), storage});
    tree = shape.layout.finalize(context);
  }

  void scribble() {
    for (int step = 0; step < 4; ++step) {
      const int where = dice.between(1, shape.finest);
      tree.deactivate(shape.levels[where].node, shape.random_cell(dice, where),
                      dice.one_in(4) ? Inactive::background : Inactive::interior);
    }
    for (int step = dice.below(40); step > 0; --step) field.write(shape.random_cell(dice, level), mixed(step));
  }

  [[nodiscard]] bool is_inside(const Cell& cell) const { return model.is_inside(level, cell); }
  [[nodiscard]] State at(const Cell& cell) const { return {tree.is_active(node, cell), field.read(cell)}; }

  [[nodiscard]] std::map<Cell, State> snapshot() const {
    std::map<Cell, State> cells;
    shape.for_each_cell(level, [&](const Cell& cell) { cells[cell] = at(cell); });
    return cells;
  }

  /// A write may activate a dense cell's companions too.
  void expect(const std::map<Cell, State>& cells) const {
    const bool is_dense = shape.levels[level].kind == RandomLayout<Axes>::Kind::dense;
    for (const auto& [cell, state] : cells) {
      ASSERT_TRUE(at(cell).value == state.value) << fmt::format("{} at {}: {}", level, cell, shape.describe());
      ASSERT_TRUE(at(cell).active == state.active || (is_dense && !state.active)) << fmt::format("{}", cell);
      if (shape.levels[level].kind != RandomLayout<Axes>::Kind::dynamic || !state.active) continue;
      Coordinates<Axes - 1> list;
      std::copy_n(cell.begin(), Axes - 1, list.begin());
      ASSERT_GT(tree.length(node, list), cell.back());
    }
  }

  Dice dice;
  RandomLayout<Axes> shape;
  Model<Axes> model;
  int level;
  Node<Axes> node;
  Field<Mixed, Axes> field;
  Tree<Axes> tree;
};

template <class Body>
void for_each_sample(unsigned seeds, Body body) {
  for_each_seed(seeds, [&](Context& context, unsigned seed, auto axes) {
    Sample<axes> sample(context, seed);
    sample.scribble();
    body(sample);
  });
}

TEST(BulkValues, FillWritesOnlyTheActiveCells) {
  for_each_sample(30, [](auto& sample) {
    auto cells = sample.snapshot();
    for (auto& [cell, state] : cells) state.value = state.active ? mixed(77) : state.value;
    sample.field.fill(mixed(77));
    sample.expect(cells);
  });
}

TEST(BulkValues, PruningChangesNoValue) {
  for_each_sample(40, [](auto& sample) {
    if (sample.level != sample.shape.finest) return;
    sample.tree.erode(sample.node, 1, Neighbors::faces, sample.dice.pick({Inactive::background, Inactive::interior}));
    const auto cells = sample.snapshot();
    sample.tree.prune();
    sample.expect(cells);
  });
}

TEST(BulkValues, RemovedCellsTakeTheChosenConstantAndDilatedOnesKeepIt) {
  for_each_sample(40, [](auto& sample) {
    auto cells = sample.snapshot();
    for (auto& [cell, state] : cells) state = {false, state.active ? sample.field.interior() : state.value};
    const auto first = sample.shape.random_cell(sample.dice, sample.level);
    sample.tree.erode(sample.node, 1000, Neighbors::faces, Inactive::interior);
    sample.expect(cells);
    sample.tree.activate(sample.node, first);
    sample.tree.dilate(sample.node, 2);
    for (const auto& [cell, state] : cells) ASSERT_TRUE(sample.field.read(cell) == state.value);
  });
}

TEST(BulkValues, BoxesHoldTheirCellsInOrder) {
  for_each_sample(40, []<int Axes>(Sample<Axes>& sample) {
    const int margin = sample.dice.pick({0, 0, 1});
    Box<Axes> box{sample.shape.random_cell(sample.dice, sample.level, margin),
                  sample.shape.random_cell(sample.dice, sample.level, margin)};
    std::array<int, Axes> extents;
    for (int axis = 0; axis < Axes; ++axis) {
      if (box.end[axis] < box.begin[axis]) std::swap(box.begin[axis], box.end[axis]);
      extents[axis] = ++box.end[axis] - box.begin[axis];
    }
    const auto in_box = box_of<Axes>(box.begin, extents);
    std::vector<Mixed> values(in_box.size());
    sample.field.read_box(box, values);
    for (std::size_t index = 0; index < values.size(); ++index) {
      ASSERT_TRUE(values[index] == sample.field.read(in_box[index]));
      values[index] = mixed(static_cast<int>(index));
    }
    auto cells = sample.snapshot();
    if (sample.is_inside(in_box.front()) && sample.is_inside(in_box.back())) {
      sample.field.write_box(box, values);
      for (std::size_t index = 0; index < values.size(); ++index) cells[in_box[index]] = {true, values[index]};
    } else {
      EXPECT_TRUE(throws<UsageError>([&] { sample.field.write_box(box, values); }, "cannot write field 'f'"));
    }
    sample.expect(cells);
  });
}

TEST(BulkValues, ListsOfCellsAreWrittenInOrderAndReadAnywhere) {
  for_each_sample(30, []<int Axes>(Sample<Axes>& sample) {
    auto cells = sample.snapshot();
    std::vector<Coordinates<Axes>> list;
    std::vector<Mixed> values;
    for (int entry = 0; entry < 50; ++entry) {
      list.emplace_back(sample.shape.random_cell(sample.dice, sample.level));
      cells[list.back()] = {true, values.emplace_back(mixed(entry))};
    }
    sample.field.write_cells(list, values);
    sample.expect(cells);

    for (auto& cell : list) cell = sample.shape.random_cell(sample.dice, sample.level, 2);
    sample.field.read_cells(list, values);
    for (std::size_t entry = 0; entry < list.size(); ++entry)
      ASSERT_TRUE(values[entry] == sample.field.read(list[entry]));
  });
}

TEST(BulkValues, ActiveCellsComeInTheOrderOfTheirNumbers) {
  for_each_seed(30, [](Context& context, unsigned seed, auto axes) {
    Trial<axes> trial(context, seed);
    for (int step = 0; step < 40; ++step) trial.change_both();
    const int level = trial.random_level();
    const auto cells = trial.tree.active_cells(trial.node(level));
    ASSERT_EQ(number_cells(trial.fields[level]), std::ssize(cells));
    for (int number = 0; number < std::ssize(cells); ++number)
      ASSERT_EQ(trial.fields[level].read(cells[number]), number);
  });
}

TEST(BulkValues, AssignCarriesValuesAndTheInteriorToAnotherLayout) {
  int copies = 0;
  int refusals = 0;
  for_each_seed(120, [&](Context& context, unsigned seed, auto axes) {
    Sample<axes> target(context, seed);
    Sample<axes> source(context, seed + 1000);
    target.scribble();
    source.scribble();
    bool fits = true;
    const bool trims = !source.dice.one_in(5);
    for (const auto& [cell, state] : source.snapshot()) {
      if (trims && !target.is_inside(cell)) source.tree.deactivate(source.node, cell);
    }
    auto cells = target.snapshot();
    for (const auto& [cell, state] : source.snapshot()) {
      fits &= target.is_inside(cell) || (!state.active && state.value == source.field.background());
      cells.try_emplace(cell, target.at(cell));
    }
    if (!fits) {
      ++refusals;
      EXPECT_TRUE(throws<UsageError>([&] { target.field.assign(source.field); }, "covers"));
      return target.expect(cells);
    }
    ++copies;
    target.field.assign(source.field);
    for (auto& [cell, state] : cells) {
      const auto from = source.at(cell);
      const bool takes_value = target.at(cell).active || from.value == source.field.interior();
      state = {state.active || from.active, takes_value ? from.value : target.field.background()};
    }
    target.expect(cells);
  });
  EXPECT_GT(copies, 200);
  EXPECT_GT(refusals, 20);
}

}  // namespace
}  // namespace lacuna::testing
