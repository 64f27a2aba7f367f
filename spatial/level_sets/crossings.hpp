// Where the surface crosses the edge between two cells, one inside and one outside.
//
// Interpolating along each edge bevels the body's creases. Along a slanted crease the loss averages out. Along a
// *wall*, which is a flat face across an axis, it is the same in every cell, and so would make the volume jump and its
// gradient waver as the wall passes the cells. So a crossing beside a wall slides along its own face until it meets the
// wall, which puts the bevel's facets in the wall. Of two walls that meet, the crossings of the earlier axis slide.
//
// Each test is a weight that fades, so that the surface moves continuously with the values.
#pragma once

#include "spatial/level_sets/band.hpp"

namespace lacuna::detail::level_sets {

template <class T, int Axes>
class Crossings {
 public:
  using Cell = Index<Axes>;
  using Point = Vector<double, Axes>;

  explicit Crossings(const Band<T, Axes>& band) : band_(band) {}

  /// Call this once the band is loaded. It activates all the cubes of the surface, and keeps notes in the marks.
  void prepare() {
    band_.activate_surface(1, Neighbors::corners);
    has_rounded_zeros_ = band_.any("level_set_zeros", [&](const Cell& cell) {
      const Bool is_zero = is_rounded_zero(cell);
      band_.marks[cell] = cast<std::int8_t>(select(is_zero, rounded_zero, 0));
      return is_zero;
    });
    if (has_rounded_zeros_) band_.topology.activate_around_marks(1, Neighbors::corners);
    band_.sweep("level_set_walls", [&](const Cell& cell) {
      Bool is_near = may_be_at_wall(cell);
      for (int k = 0; k < 2 * Axes; ++k) is_near = is_near || may_be_at_wall(band_.step(cell, k / 2, k % 2 * 2 - 1));
      band_.marks[cell] = cast<std::int8_t>(marks_at(cell) | select(is_near, near_wall, 0));
    });
  }

  // The rest is for kernels.

  [[nodiscard]] Bool is_in_body(const Cell& cell) const {
    const Bool is_negative = is_inside<T>(band_.phi[cell]);
    return has_rounded_zeros_ ? is_negative && (marks_at(cell) & rounded_zero) == 0 : is_negative;
  }

  /// Of the edge from `cell` to the next along an axis, and relative to `cell`. `is_rising` if `cell` is in the body.
  [[nodiscard]] Point on_edge(const Cell& cell, const Int& axis, const Bool& is_rising) const {
    const Cell out = unit(axis) * select(is_rising, 1, -1);
    const Cell inner = select(is_rising, cell, Cell(cell - out));
    const Cell outer = inner + out;
    const Double rounding = stop_gradient(lesser(value_at(outer), 0.0));
    const Double share = value_at(inner) / (value_at(inner) - value_at(outer) + rounding);
    Point point = off_the_cells(share) * cast<double>(out);
    if_(((marks_at(inner) | marks_at(outer)) & near_wall) != 0, [&] { point = beside_walls(inner, out, axis, share); });
    return cast<double>(Cell(inner - cell)) + point;
  }

 private:
  static constexpr int rounded_zero = 1;
  static constexpr int near_wall = 2;
  /// How far the values around a cell may be from those of a wall, for all the weight and for any.
  static constexpr double negligible_misfit = 0.01;
  static constexpr double largest_misfit = 0.1;

  /// A cell next to the surface, the step that leads away from the surface, and the sign of the values on that side.
  struct Probe {
    Cell cell;
    Cell away;
    Double sign;
  };

  struct Wall {
    Double weight;    ///< 1 if the cell's values are those of a distance to a wall
    Double distance;  ///< from the cell
  };

  [[nodiscard]] Int marks_at(const Cell& cell) const { return cast<int>(band_.marks[cell]); }
  [[nodiscard]] Var<T> constant_at(const Cell& cell) const { return stop_gradient(band_.phi[cell]); }

  /// A face that lies on cells must not be inside at some and outside at others, by rounding.
  [[nodiscard]] Bool is_rounded_zero(const Cell& cell) const {
    Var<T> steepest = T{0};
    for (int k = 0; k < 2 * Axes; ++k)
      steepest = greater<T>(steepest, abs(constant_at(band_.step(cell, k / 2, k % 2 * 2 - 1))));
    return constant_at(cell) < 0 && -constant_at(cell) < band_.nearly_zero * lesser(steepest, T{1});
  }

  /// A quick test, which all that `wall_at` gives any weight passes: there is a level neighbour along all axes but one.
  [[nodiscard]] Bool may_be_at_wall(const Cell& cell) const {
    Int level_axes = 0;
    for (int axis = 0; axis < Axes; ++axis) {
      const auto is_level = [&](int steps) {
        return abs(constant_at(band_.step(cell, axis, steps)) - constant_at(cell)) < static_cast<T>(largest_misfit);
      };
      level_axes += cast<int>(is_level(-1) || is_level(1));
    }
    return level_axes >= Axes - 1;
  }

  /// Relative to the inner cell. `plain` is the share of the edge that interpolation gives.
  [[nodiscard]] Point beside_walls(const Cell& inner, const Cell& out, const Int& axis, const Double& plain) const {
    const Cell outer = inner + out;
    const Wall without = wall_at({outer, out, 1.0}, axis);
    const Wall within = wall_at({inner, -out, -1.0}, axis);

    // Near a crease, one of the two cells may hold the distance to the other face.
    Double share = plain + without.weight * (1 - within.weight) * (1 - without.distance - plain) +
                   within.weight * (1 - without.weight) * (within.distance - plain);
    const Double yielding = ramp(1 - greater(without.weight, within.weight), 0, 0.5);
    Point slide;
    for_range(0, 2 * (Axes - 1), [&](Int direction) {
      const Int across = (axis + 1 + direction / 2) % Axes;
      const Cell toward = unit(across) * (1 - direction % 2 * 2);
      const Bool is_convex = !is_in_body(inner + toward);
      if_(is_convex == is_in_body(outer + toward), continue_);
      // The side of the surface whose cells hold the distance to one face only.
      const Probe own{select(is_convex, outer, inner), select(is_convex, out, Cell(-out)),
                      select(is_convex, 1.0, -1.0)};
      const Cell between = own.cell - own.away;
      if_(is_in_body(between - toward) != is_convex, continue_);
      const Wall wall = wall_at({between + toward, toward, own.sign}, across);
      if_(stop_gradient(wall.weight) == 0, continue_);

      const Double slope = greater(slope_at(own), 0.01);
      const Double tilt = (height_at(own, own.cell) - height_at(own, own.cell - toward)) / slope;
      const Double weight = ramp(wall.weight, 0, 0.5) * select(across > axis, 1.0, yielding) * ramp(slope, 0.05, 0.2) *
                            (1 - ramp(magnitude(tilt), 0.5, 1));
      if_(stop_gradient(weight) == 0, continue_);
      const Double distance = off_the_cells(height_at(own, own.cell) / slope);
      const Double way = off_the_cells(1 - wall.distance);
      share += weight * (select(is_convex, 1 - distance, distance) - share);
      slide += weight * way * (cast<double>(toward) - tilt * cast<double>(own.away));
    });
    return off_the_cells(share) * cast<double>(out) + slide;
  }

  static Cell unit(const Int& axis) {
    return tabulate<Axes, 1>([&](int k, int) { return cast<int>(axis == k); });
  }

  /// Rises from 0 to 1 between the two bounds.
  static Double ramp(const Double& x, double low, double high) {
    return lesser<double>(greater<double>((x - low) * (1 / (high - low)), 0.0), 1.0);
  }

  /// So that exact zeros give no triangle without area. At a cell, the derivative stays.
  static Double off_the_cells(const Double& exact) {
    constexpr double least = 1.0 / (1 << 16);
    constexpr double slack = 2 * Band<T, Axes>::nearly_zero;
    const Double share = lesser<double>(greater<double>(exact, -slack), 1 + slack);
    return share + (clamp(stop_gradient(share), least, 1 - least) - stop_gradient(share));
  }

  [[nodiscard]] Double value_at(const Cell& cell) const { return cast<double>(band_.phi[cell]); }
  [[nodiscard]] Double height_at(const Probe& probe, const Cell& cell) const { return probe.sign * value_at(cell); }
  [[nodiscard]] Double slope_at(const Probe& probe) const {
    return height_at(probe, probe.cell + probe.away) - height_at(probe, probe.cell);
  }

  /// The values rise by 1 away from a wall. Along each other axis, three in a row are level.
  [[nodiscard]] Wall wall_at(const Probe& probe, const Int& axis) const {
    const Double slope = slope_at(probe);
    Double misfit = magnitude<double>(slope - 1);
    Wall wall;
    if_(is_below(misfit, largest_misfit), [&] {
      const Double value = value_at(probe.cell);
      const auto change = [&](const Cell& step) { return magnitude<double>(value_at(probe.cell + step) - value); };
      for (int turn = 1; turn < Axes; ++turn) {
        const Cell step = unit((axis + turn) % Axes);
        const Double ahead = change(step);
        const Double behind = change(-step);
        const Double one_way = lesser(ahead + change(2 * step), behind + change(-2 * step));
        misfit += lesser(one_way, 10 * (ahead + behind));  // a sphere is nearly level around its pole
      }
      wall = {1 - ramp(misfit, negligible_misfit, largest_misfit), probe.sign * value / slope};
    });
    return wall;
  }

  const Band<T, Axes>& band_;
  bool has_rounded_zeros_ = false;
};

}  // namespace lacuna::detail::level_sets
