#pragma once

#include <fmt/ranges.h>

#include <array>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include <lacuna/snode/layout.hpp>

namespace lacuna::testing {

/// Gives the same numbers with every standard library, so a seed names one case everywhere.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int below(int end) { return static_cast<int>(engine_() % end); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int chances) { return below(chances) == 0; }

  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(static_cast<int>(items.size()))];
  }

 private:
  std::mt19937 engine_;
};

/// A small layout of random kinds, extents and origin, with a plain description of each node.
template <int Axes>
struct RandomLayout {
  using Cell = std::array<int, Axes>;
  enum class Kind { dense, pointer, bitmasked };

  struct Level {
    Node<Axes> node;
    Kind kind = Kind::dense;
    int parent = -1;
    Cell extents{};
    Cell size{};
    Cell origin{};
  };

  /// Makes a chain of nodes, which ends at `finest`, and sometimes a sibling of one of them.
  explicit RandomLayout(Dice& dice, int most_cells) {
    std::vector<Level> plan{{.size = filled(1)}};
    for (int depth = dice.between(1, 4); depth > 0; --depth) {
      plan.push_back(random_level(dice, plan, static_cast<int>(plan.size()) - 1, most_cells));
    }
    finest = static_cast<int>(plan.size()) - 1;
    if (dice.one_in(2)) {
      plan.push_back(plan[dice.between(1, finest)]);
      plan.back().kind = static_cast<Kind>(dice.below(3));
    }
    // A sibling under the root is the finest node of its own branch, which would give it another origin.
    const bool can_shift = plan.back().parent != 0 || finest == std::ssize(plan) - 1;
    build(plan, can_shift && dice.one_in(2) ? dice.between(-2, 1) : 0);
  }

  /// A cell of the level, or one up to `margin` outside it.
  Cell random_cell(Dice& dice, int level, int margin = 0) const {
    Cell cell;
    for (int axis = 0; axis < Axes; ++axis) {
      cell[axis] = levels[level].origin[axis] + dice.between(-margin, levels[level].size[axis] - 1 + margin);
    }
    return cell;
  }

  template <class Visit>
  void for_each_cell(int level, Visit visit) const {
    for (int index = 0; index < product(levels[level].size); ++index) {
      Cell cell;
      for (int axis = 0, rest = index; axis < Axes; rest /= levels[level].size[axis++]) {
        cell[axis] = levels[level].origin[axis] + rest % levels[level].size[axis];
      }
      visit(cell);
    }
  }

  [[nodiscard]] std::string describe() const {
    constexpr const char* kinds[] = {"dense", "pointer", "bitmasked"};
    std::string text = fmt::format("origin {}", levels[finest].origin);
    for (const Level& level : std::span(levels).subspan(1)) {
      text += fmt::format(", {}{} under {}", kinds[static_cast<int>(level.kind)], level.extents, level.parent);
    }
    return text;
  }

  Layout<Axes> layout;
  std::vector<Level> levels;  ///< the root first
  int finest = 0;

 private:
  static Cell filled(int value) {
    Cell cell;
    cell.fill(value);
    return cell;
  }

  static int product(const Cell& cell) { return std::accumulate(cell.begin(), cell.end(), 1, std::multiplies()); }

  static Level random_level(Dice& dice, const std::vector<Level>& plan, int parent, int most_cells) {
    Level level{.kind = static_cast<Kind>(dice.below(3)), .parent = parent, .size = plan[parent].size};
    for (int axis = Axes - 1; axis >= 0; --axis) {
      const int wanted = dice.pick({1, 2, 2, 3, 4, 4, 5, 8, 8, 11, 16});
      level.extents[axis] = product(level.size) * wanted <= most_cells ? wanted : 1;
      level.size[axis] *= level.extents[axis];
    }
    return level;
  }

  /// The origin is a whole number of the top node's cells, so that every level has an exact one.
  void build(std::vector<Level> plan, int top_cells) {
    for (Level& level : std::span(plan).subspan(1)) {
      for (int axis = 0; axis < Axes; ++axis) level.origin[axis] = top_cells * level.size[axis] / plan[1].size[axis];
    }
    layout = Layout<Axes>({.origin = plan[finest].origin});
    plan[0].node = layout.root();
    for (Level& level : std::span(plan).subspan(1)) {
      const Node<Axes>& parent = plan[level.parent].node;
      const Extents<Axes> extents(level.extents);
      level.node = level.kind == Kind::dense     ? parent.dense(extents)
                   : level.kind == Kind::pointer ? parent.pointer(extents)
                                                 : parent.bitmasked(extents);
    }
    levels = std::move(plan);
  }
};

}  // namespace lacuna::testing
