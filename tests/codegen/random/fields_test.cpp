// Random kernels on random layouts give the interpreter's bits.
#include <gtest/gtest.h>

#include <lacuna/runtime/trace/topology.hpp>

#include "tests/codegen/random/code.hpp"
#include "tests/codegen/random/trial.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

template <class... Number>
std::vector<double> as_doubles(Number... numbers) {
  return {static_cast<double>(numbers)...};
}

template <int Axes>
struct Grid {
  Grid(Context& context, Dice dice)
      : shape(dice, 1500),
        cells(shape.levels[shape.finest].node),
        other_level(dice.between(1, static_cast<int>(shape.levels.size()) - 1)),
        real(cells.template place<float>("real", {.background = 1.5f, .interior = -1.5f})),
        small(cells.template place<std::int8_t>("small", {.background = -3})),
        wide(shape.levels[other_level].node.template place<double>("wide", {.background = 0.25})),
        stored(cells.template place<Eigen::Vector2f>(
            "stored", {.background = {7, 8}, .storage = dice.pick({Storage::separate, Storage::interleaved})})),
        flag(cells.template place<bool>("flag")),
        own_sum(cells.template place<int>("own_sum")),
        scattered(shape.levels[other_level].node.template place<int>("scattered", {.background = 2})),
        splashed(cells.template place<Eigen::Vector3i>(
            "splashed", {.storage = dice.pick({Storage::separate, Storage::interleaved})})),
        tree(shape.layout.finalize(context)) {}

  void fill(Dice dice) {
    for (int count = dice.pick({3, 40, 1000}); count > 0; --count) {
      const auto cell = shape.random_cell(dice, shape.finest);
      real.write(cell, static_cast<float>(dice.between(-40, 40)) / 8);
      small.write(cell, static_cast<std::int8_t>(dice.between(-128, 127)));
      if (count % 4 == 0) wide.write(shape.random_cell(dice, other_level), count / 3.0);
    }
    const int level = dice.between(1, shape.finest);
    if (dice.one_in(3)) tree.deactivate(shape.levels[level].node, shape.random_cell(dice, level), Inactive::interior);
  }

  void observe(Trial& trial, std::string_view name) const {
    shape.for_each_cell(shape.finest, [&](const auto& cell) {
      const Eigen::Vector2f pair = stored.read(cell);
      const Eigen::Vector3i sums = splashed.read(cell);
      trial.observe(fmt::format("(active, stored, flag, own_sum, splashed) of the {} at {}", name, cell),
                    as_doubles(tree.is_active(cells, cell), pair[0], pair[1], flag.read(cell), own_sum.read(cell),
                               sums[0], sums[1], sums[2]));
      if (shape.levels[shape.finest].kind != RandomLayout<Axes>::Kind::dynamic) return;
      Coordinates<Axes - 1> list;
      std::copy_n(cell.begin(), Axes - 1, list.begin());
      trial.observe(fmt::format("the length of the {}'s list at {}", name, cell), as_doubles(tree.length(cells, list)));
    });
    shape.for_each_cell(other_level, [&](const auto& cell) {
      trial.observe(fmt::format("scattered of the {} at {}", name, cell), as_doubles(scattered.read(cell)));
    });
    std::vector<double> counts;
    counts.reserve(shape.levels.size());
    for (const auto& level : shape.levels) counts.push_back(tree.active_count(level.node));
    trial.observe(fmt::format("the active cells of the {}'s nodes", name), counts);
  }

  RandomLayout<Axes> shape;
  Node<Axes> cells;
  int other_level;
  Field<float, Axes> real;
  Field<std::int8_t, Axes> small;
  Field<double, Axes> wide;
  Field<Eigen::Vector2f, Axes> stored;
  Field<bool, Axes> flag;
  Field<int, Axes> own_sum;
  Field<int, Axes> scattered;
  Field<Eigen::Vector3i, Axes> splashed;
  Tree<Axes> tree;
};

template <int Axes>
class FieldKernel {
 public:
  /// The three grids have the same layout. The twin starts empty.
  FieldKernel(Trial& trial, const Dice& layout)
      : trial_(trial),
        choose_(trial.choose),
        grid_(trial.context, layout),
        twin_(trial.context, layout),
        untouched_(trial.context, layout),
        table_(trial.context, 37),
        lowest_(trial.context, 5),
        total_(trial.context),
        highest_(trial.context) {
    grid_.fill(choose_.dice());
    untouched_.fill(choose_.dice());
    Dice dice = choose_.dice();
    for (int index = 0; index < table_.size(); ++index) table_.write(index, dice.between(-1000, 1000));
  }

  void run() {
    trial_.description = grid_.shape.describe() + '\n';
    trial_.launch([&] { choose_.repeat(1, 2, [&] { trace_loop(); }); });
    const std::vector<int> lowest = lowest_.to_vector();
    trial_.observe("lowest", {lowest.begin(), lowest.end()});
    trial_.observe("(total, highest)", as_doubles(total_.read(), highest_.read()));
    grid_.observe(trial_, "grid");
    twin_.observe(trial_, "twin");
  }

 private:
  void trace_loop() {
    Int count = 0;
    const auto body = [&](const Index<Axes>& p) {
      RandomCode::Memory memory;
      add_reads(memory, p);
      add_effects(memory, p);
      memory.effects.emplace_back([&](RandomCode& code) { count += code.integer(); });
      RandomCode(choose_, memory).statements(5);
    };
    choose_.part([&] {
      if (choose_.one_in(5)) remove_some();
    });
    choose_.part([&] {
      if (choose_.one_in(4)) wide_stencil();
    });
    if (choose_.one_in(4)) {
      Dice dice = choose_.dice();
      Box<Axes> box{grid_.shape.random_cell(dice, grid_.shape.finest), {}};
      const auto& finest = grid_.shape.levels[grid_.shape.finest];
      for (int axis = 0; axis < Axes; ++axis) box.end[axis] = finest.origin[axis] + finest.size[axis];
      parallel_for(box, body);
    } else {
      for_each(grid_.real, body);
    }
    total_ += count;
  }

  [[nodiscard]] int any_level() { return choose_.between(1, static_cast<int>(grid_.shape.levels.size()) - 1); }

  void remove_some() {
    const Node<Axes>& node = grid_.shape.levels[any_level()].node;
    const Inactive fill = choose_.pick({Inactive::background, Inactive::interior});
    for_each(node, [&](const Index<Axes>& p) {
      total_ += p[0];
      if_(p.sum() % 3 == 0, [&] { deactivate(node, p, fill); });
    });
  }

  void wide_stencil() {
    for_each(grid_.real, [&](const Index<Axes>& p) {
      Float sum = 0;
      for (int point = 0; point < 13; ++point) {
        const Eigen::Vector<int, Axes> offset =
            Eigen::Vector<int, Axes>::NullaryExpr([&] { return choose_.between(-1, 1); });
        sum += grid_.real[p + offset];
      }
      grid_.stored[p] = Vector<float, 2>(sum, grid_.splashed[p][1]);
    });
  }

  /// Additions around one cell, which stay inside the layout.
  void splash(RandomCode& code, const Grid<Axes>& target) {
    const auto& finest = grid_.shape.levels[grid_.shape.finest];
    Eigen::Vector<int, Axes> span;
    Index<Axes> base;
    for (int axis = 0; axis < Axes; ++axis) {
      span[axis] = std::min(choose_.pick({1, 2, 2, 3, 9}), finest.size[axis] - 1);
      base[axis] = code.below(finest.size[axis] - span[axis]) + finest.origin[axis];
    }
    const Int amount = code.integer();
    for (int count = choose_.between(2, 6); count > 0; --count) {
      const Eigen::Vector<int, Axes> offset = span.unaryExpr([&](int most) { return choose_.between(0, most); });
      target.splashed[base + offset] += Vector<int, 3>(amount, count, -amount * count);
    }
  }

  Index<Axes> near(Index<Axes> p) {
    for (int axis = 0; axis < Axes; ++axis) p[axis] += choose_.pick({0, 0, 0, 1, 1, -1, -1, 2, -3, 4, -5, 9});
    return p;
  }

  Index<Axes> anywhere(RandomCode& code, int level, int margin) {
    const auto& info = grid_.shape.levels[level];
    Index<Axes> p;
    for (int axis = 0; axis < Axes; ++axis) {
      p[axis] = code.below(info.size[axis] + 2 * margin) + (info.origin[axis] - margin);
    }
    return p;
  }

  void add_reads(RandomCode::Memory& memory, const Index<Axes>& p) {
    memory.integer_reads = {
        [&](RandomCode&) { return p[choose_.below(Axes)]; },
        [&](RandomCode&) -> Int { return grid_.small[near(p)]; },
        [&](RandomCode&) -> Int { return grid_.own_sum[p]; },
        [&](RandomCode& code) -> Int {
          const int level = any_level();
          return is_active(untouched_.shape.levels[level].node, anywhere(code, level, 1));
        },
        [&](RandomCode& code) -> Int { return table_[code.below(table_.extent(0))]; },
    };
    memory.real_reads = {
        [&](RandomCode&) -> Float { return grid_.real[near(p)]; },
        [&](RandomCode&) -> Float { return grid_.real[p]; },
        [&](RandomCode&) -> Float { return grid_.wide[near(p)]; },
        [&](RandomCode& code) -> Float { return grid_.real[anywhere(code, grid_.shape.finest, 1)]; },
    };
  }

  void add_effects(RandomCode::Memory& memory, const Index<Axes>& p) {
    const auto target = [&]() -> Grid<Axes>& { return choose_.one_in(3) ? twin_ : grid_; };
    memory.effects = {
        [&, target](RandomCode& code) {
          const Float first = code.real();
          const Vector<float, 2> pair(first, code.real());
          target().stored[p] = pair;
        },
        [&, target](RandomCode& code) { target().flag[p] = code.condition(); },
        [&, target](RandomCode& code) { target().own_sum[p] += code.integer(); },
        [&, target](RandomCode& code) { target().scattered[anywhere(code, grid_.other_level, 0)] += code.integer(); },
        [&](RandomCode& code) {
          const Int value = code.integer();
          atomic_min(lowest_[code.below(5)], value);
        },
        [&, target](RandomCode& code) { splash(code, target()); },
        [&](RandomCode& code) {
          const int level = any_level();
          activate(twin_.shape.levels[level].node, anywhere(code, level, 0));
        },
        [&](RandomCode& code) { total_ += code.integer(); },
        [&](RandomCode& code) { atomic_max(highest_, code.real()); },
    };
  }

  Trial& trial_;
  Chooser& choose_;
  Grid<Axes> grid_;
  Grid<Axes> twin_;
  Grid<Axes> untouched_;
  Array<int> table_;
  Array<int> lowest_;
  Scalar<int> total_;
  Scalar<float> highest_;
};

template <int Axes>
void try_field_kernels() {
  run_trials({.generator = [](Trial& trial) { FieldKernel<Axes>(trial, trial.choose.dice()).run(); },
              .first_seed = Axes * 100'000,
              .seeds = on_cuda() ? 8U : 30U});
}

TEST(RandomFieldKernels, AgreeOnOneAxis) { try_field_kernels<1>(); }
TEST(RandomFieldKernels, AgreeOnTwoAxes) { try_field_kernels<2>(); }
TEST(RandomFieldKernels, AgreeOnThreeAxes) { try_field_kernels<3>(); }
TEST(RandomFieldKernels, AgreeOnFourAxes) { try_field_kernels<4>(); }

}  // namespace
}  // namespace lacuna::testing
