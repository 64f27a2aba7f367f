// Each bulk change of topology on random layouts, beside the same change to a std::set.
#include "tests/snode/trial.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

template <int Axes>
class BulkTrial : public Trial<Axes> {
  using Base = Trial<Axes>;
  using Cell = std::array<int, Axes>;
  using Cells = std::set<Cell>;
  using Kind = typename RandomLayout<Axes>::Kind;

 public:
  using Base::dice, Base::model, Base::node, Base::shape, Base::tree;

  BulkTrial(Context& context, unsigned seed) : Base(context, seed), other_(context, seed + 1000) {
    for (int step = 0; step < 12; ++step) this->change_both();
  }

  void dilate() {
    const int level = this->random_level();
    const int steps = Axes == 1 ? dice.pick({0, 1, 70}) : Axes == 2 ? dice.between(1, 3) : 1;
    const Neighbors neighbors = random_neighbors();
    const std::vector<Cell> offsets = offsets_of(neighbors);
    Cells cells = model.active_cells(level);
    if (cells.size() > 400) return;
    for (int step = 0; step < steps; ++step) {
      for (const Cell& cell : Cells(cells)) {
        for (const Cell& offset : offsets) {
          if (model.is_inside(level, sum(cell, offset))) cells.insert(sum(cell, offset));
        }
      }
    }
    tree.dilate(node(level), steps, neighbors);
    add(level, cells);
  }

  void erode() {
    const int level = this->random_level();
    shape.for_each_cell(level, [&](const Cell& cell) {
      if (!dice.one_in(30)) this->write(level, cell, 5);
    });
    const int steps = dice.pick({0, 1, 1, 2, 3});
    const Neighbors neighbors = random_neighbors();
    const std::vector<Cell> offsets = offsets_of(neighbors);
    Cells cells = model.active_cells(level);
    for (int step = 0; step < steps; ++step) {
      std::erase_if(cells, [&, before = cells](const Cell& cell) {
        return std::ranges::any_of(offsets, [&](const Cell& offset) { return !before.contains(sum(cell, offset)); });
      });
    }
    tree.erode(node(level), steps, neighbors);
    if (steps > 0) keep(level, cells);
  }

  void combine() {
    const int level = this->random_level();
    Base& source = dice.one_in(3) ? *this : other_;
    const int source_level = source.random_level();
    for (int step = 0; step < 60; ++step) {
      const Cell cell = shape.random_cell(dice, level);
      if (source.model.is_inside(source_level, cell)) source.write(source_level, cell, 1);
      if (step % 2 == 0) this->write(level, cell, 2);
    }
    const Cells cells = source.model.active_cells(source_level);
    const int choice = dice.below(3);
    if (choice == 0) {
      tree.intersect(node(level), source.node(source_level));
      return keep(level, cells);
    }
    const auto operation = choice == 1 ? &Tree<Axes>::unite : &Tree<Axes>::copy_topology;
    if (!runs_if_inside(level, cells, [&] { (tree.*operation)(node(level), source.node(source_level)); })) return;
    if (choice == 2) keep(level, cells);
    add(level, cells);
  }

  void coarsen() {
    const int level = this->random_level();
    const int fine = other_.random_level();
    for (int step = 0; step < 20; ++step) other_.write(fine, other_.shape.random_cell(dice, fine), 1);
    Cell factor;
    for (int& each : factor) each = dice.pick({1, 2, 2, 3, 8, 100});
    Cells cells;
    for (Cell cell : other_.model.active_cells(fine)) {
      for (int axis = 0; axis < Axes; ++axis) cell[axis] = divide_down(cell[axis], factor[axis]);
      cells.insert(cell);
    }
    if (runs_if_inside(level, cells, [&] { tree.coarsen(node(level), other_.node(fine), Extents<Axes>(factor)); }))
      add(level, cells);
  }

  void prune() {
    const int emptied = this->random_level();
    for (const Cell& cell : model.active_cells(emptied)) {
      if (dice.one_in(8)) continue;
      tree.deactivate(node(emptied), cell);
      model.deactivate(emptied, cell);
    }
    tree.prune();
    for (int level = this->levels() - 1; level > 0; --level) {
      if (shape.levels[level].kind == Kind::dense || is_childless(level)) continue;
      Cells empty = model.active_cells(level);
      for (int below = level + 1; below < this->levels(); ++below) {
        if (!is_childless(below) || !is_above(level, below)) continue;
        for (const Cell& cell : model.active_cells(below)) empty.erase(model.cell_above(below, cell, level));
      }
      std::erase_if(empty, [&](const Cell& cell) { return model.holds_data(level, cell); });
      model.deactivate(level, empty);
    }
  }

 private:
  static Cell sum(Cell cell, const Cell& offset) {
    for (int axis = 0; axis < Axes; ++axis) cell[axis] += offset[axis];
    return cell;
  }

  static std::vector<Cell> offsets_of(Neighbors neighbors) {
    const int reach = neighbors == Neighbors::faces ? 1 : neighbors == Neighbors::edges ? 2 : Axes;
    std::vector<Cell> offsets = box_of<Axes>(Extents<Axes>(-1), Extents<Axes>(3));
    std::erase_if(offsets, [&](const Cell& offset) { return Axes - std::ranges::count(offset, 0) > reach; });
    return offsets;
  }

  Neighbors random_neighbors() { return dice.pick({Neighbors::faces, Neighbors::edges, Neighbors::corners}); }
  [[nodiscard]] bool is_childless(int level) const {
    return std::ranges::count(shape.levels, level, &RandomLayout<Axes>::Level::parent) == 0;
  }
  [[nodiscard]] bool is_above(int upper, int level) const {
    return level == upper || (level > upper && is_above(upper, shape.levels[level].parent));
  }

  bool runs_if_inside(int level, const Cells& cells, const std::function<void()>& operation) {
    const bool inside = std::ranges::all_of(cells, [&](const Cell& cell) { return model.is_inside(level, cell); });
    if (inside) {
      operation();
    } else {
      EXPECT_TRUE(throws<UsageError>(operation, "cannot reach cell"));
    }
    return inside;
  }

  void add(int level, const Cells& cells) {
    for (const Cell& cell : cells) model.activate(level, cell);
  }

  void keep(int level, const Cells& cells) {
    int decider = level;
    while (decider > 0 && shape.levels[decider].kind == Kind::dense) decider = shape.levels[decider].parent;
    Cells removed;
    Cells emptied = model.active_cells(decider);
    for (const Cell& cell : model.active_cells(level)) {
      if (cells.contains(cell)) {
        emptied.erase(model.cell_above(level, cell, decider));
      } else {
        removed.insert(cell);
      }
    }
    model.deactivate(level, removed);
    if (decider > 0 && decider != level) drop_if_empty(decider, emptied, true);
    for (int above = shape.levels[level].parent; above > 0; above = shape.levels[above].parent) {
      if (shape.levels[above].kind != Kind::dense) drop_if_empty(above, model.active_cells(above), false);
    }
  }

  /// Deactivates those of the cells that hold no data and no active cell. Dense cells count unless some were just
  /// reset.
  void drop_if_empty(int level, Cells cells, bool were_reset) {
    for (int below = level + 1; below < this->levels(); ++below) {
      if (!is_above(level, below)) continue;
      if (shape.levels[below].kind == Kind::dense && (were_reset || !is_childless(below))) continue;
      for (const Cell& cell : model.active_cells(below)) cells.erase(model.cell_above(below, cell, level));
    }
    std::erase_if(cells, [&](const Cell& cell) { return model.holds_data(level, cell); });
    model.deactivate(level, cells);
  }

  Base other_;
};

template <class Operation>
void check(unsigned seeds, Operation operation) {
  for_each_seed(seeds, [&](Context& context, unsigned seed, auto axes) {
    BulkTrial<axes> trial(context, seed);
    SCOPED_TRACE(trial.shape.describe());
    for (int round = 0; round < 2; ++round) {
      operation(trial);
      trial.compare();
    }
  });
}

TEST(BulkTopology, DilationAgreesWithASet) {
  check(40, [](auto& trial) { trial.dilate(); });
}
TEST(BulkTopology, ErosionAgreesWithASet) {
  check(30, [](auto& trial) { trial.erode(); });
}
TEST(BulkTopology, UnionIntersectionAndCopyAgreeWithASet) {
  check(60, [](auto& trial) { trial.combine(); });
}
TEST(BulkTopology, CoarseningAgreesWithASet) {
  check(40, [](auto& trial) { trial.coarsen(); });
}
TEST(BulkTopology, PruningAgreesWithASet) {
  check(40, [](auto& trial) { trial.prune(); });
}

}  // namespace
}  // namespace lacuna::testing
