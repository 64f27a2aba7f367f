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
  enum class Kind { dense, pointer, bitmasked, hash, dynamic };

  struct Level {
    Node<Axes> node;
    Kind kind = Kind::dense;
    int parent = -1;
    Cell extents{};
    Cell size{};
    Cell origin{};
  };

  /// Makes a chain of nodes, which ends at `finest`, and sometimes a sibling of one of them. A hash node has no bounds,
  /// so its extents and origin only say which cells are tried.
  explicit RandomLayout(Dice& dice, int most_cells) {
    const bool ends_in_list = dice.one_in(5);
    std::vector<Level> plan{{.size = filled(1)}};
    for (int depth = dice.between(ends_in_list ? 0 : 1, 4); depth > 0; --depth) {
      plan.push_back(
          random_level(dice, plan, ends_in_list ? Axes - 1 : Axes, ends_in_list ? most_cells / 20 : most_cells));
    }
    if (plan.size() > 1 && dice.one_in(4)) plan[1].kind = Kind::hash;
    if (ends_in_list) plan.push_back(random_list(dice, plan));
    finest = static_cast<int>(plan.size()) - 1;
    if (dice.one_in(2)) {
      plan.push_back(plan[dice.between(1, finest)]);
      plan.back().kind = static_cast<Kind>(dice.below(3));
    }
    // A sibling under the root is the finest node of its own branch, which would give it another origin.
    const bool can_shift = !ends_in_list && (plan.back().parent != 0 || finest == std::ssize(plan) - 1);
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
    constexpr const char* kinds[] = {"dense", "pointer", "bitmasked", "hash", "dynamic"};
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

  static Level random_level(Dice& dice, const std::vector<Level>& plan, int axes, int most_cells) {
    const int parent = static_cast<int>(plan.size()) - 1;
    Level level{
        .kind = static_cast<Kind>(dice.below(3)), .parent = parent, .extents = filled(1), .size = plan[parent].size};
    for (int axis = axes - 1; axis >= 0; --axis) {
      const int wanted = dice.pick({1, 2, 2, 3, 4, 4, 5, 8, 8, 11, 16});
      level.extents[axis] = product(level.size) * wanted <= most_cells ? wanted : 1;
      level.size[axis] *= level.extents[axis];
    }
    return level;
  }

  static Level random_list(Dice& dice, const std::vector<Level>& plan) {
    Level list{.kind = Kind::dynamic,
               .parent = static_cast<int>(plan.size()) - 1,
               .extents = filled(1),
               .size = plan.back().size};
    list.size.back() = list.extents.back() = dice.pick({1, 6, 32, 45, 70});
    return list;
  }

  static Node<Axes> add_child(const Node<Axes>& parent, const Level& level) {
    const Extents<Axes> extents(level.extents);
    switch (level.kind) {
      case Kind::dense: return parent.dense(extents);
      case Kind::pointer: return parent.pointer(extents);
      case Kind::bitmasked: return parent.bitmasked(extents);
      case Kind::hash: return parent.hash();
      default: return parent.dynamic(extents.back());
    }
  }

  /// The origin is a whole number of the top node's cells, so that every level has an exact one.
  void build(std::vector<Level> plan, int top_cells) {
    for (Level& level : std::span(plan).subspan(1)) {
      for (int axis = 0; axis < Axes; ++axis) level.origin[axis] = top_cells * level.size[axis] / plan[1].size[axis];
    }
    layout = Layout<Axes>({.origin = plan[finest].origin});
    plan[0].node = layout.root();
    for (Level& level : std::span(plan).subspan(1)) level.node = add_child(plan[level.parent].node, level);
    levels = std::move(plan);
  }
};

}  // namespace lacuna::testing
