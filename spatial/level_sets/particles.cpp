// Each block lists the spheres whose band reaches it, and its cells then take the least distance to those. So no two
// threads write one cell, and the lanes of a loop share each sphere that they load. The blocks deep inside a large
// sphere are filled whole, so a sphere costs by its surface.
#include <fmt/ranges.h>

#include <cmath>

#include <lacuna/numerics/scan.hpp>
#include <lacuna/runtime/trace/atomics.hpp>

#include "core/context_state.hpp"
#include "spatial/level_sets/band.hpp"

namespace lacuna::detail {
namespace level_sets {
namespace {

template <class T, int Axes>
class Rasterizer {
 public:
  using Cell = Index<Axes>;
  using Spheres = typename LevelSets<T, Axes>::Spheres;

  Rasterizer(const Band<T, Axes>& band, const Spheres& given) : band_(band), context_(band.context), given_(given) {
    Layout<Axes> layout;
    const Node<Axes> blocks = layout.root().hash().bitmasked(block_side);
    count_ = blocks.template place<int>("spheres of a block");
    number_ = blocks.template place<int>("number of a block");
    tree_ = finalize_for_tape(layout, context_);
  }

  void run() {
    no_grad([&] {
      const double largest_radius = scale_spheres();
      const double surface_blocks = std::pow(2 * largest_radius / block_side, Axes - 1);
      const double least_bytes = std::min(surface_blocks * block_cells * sizeof(T), 1e18);
      Internals::of(context_)->memory()->require(static_cast<std::int64_t>(least_bytes), "a level set of particles");
      has_cores_ = largest_radius - band_.width > block_side / 2.0;
      if (has_cores_) fill_cores();
      list_spheres();
    });
    std::vector<Region> regions;
    for (const Eigen::Vector<int, Axes>& block : blocks_.to_vector())
      regions.push_back(tile_at<Axes>(point_of(block), block_side));
    band_.topology.activate(regions);
    band_.phi.is_differentiable() ? set_from_nearest() : set_from_distances();
  }

 private:
  static constexpr int last_axis = Axes - 1;
  static constexpr int layer_cells = Axes == 2 ? block_side : block_side * block_side;
  static constexpr int block_cells = block_side * layer_cells;

  /// The blocks along the last axis, from `begin` up to `end`, that a sphere's band reaches, and the *core* among them
  /// that is wholly inside.
  struct Column {
    Cell block;
    Int begin, end, core_begin, core_end;
  };

  /// The center and then the radius, in cells.
  [[nodiscard]] Vector<T, Axes + 1> scaled(const Int& n) const {
    Vector<T, Axes + 1> sphere;
    sphere.template head<Axes>() = given_.centers[n];
    sphere[Axes] = given_.radii ? Var<T>((*given_.radii)[n]) : band_.parameter(given_.radius);
    return sphere / band_.parameter(band_.cell_size);
  }

  /// Returns the largest radius.
  double scale_spheres() {
    const int count = given_.centers.size(0);
    spheres_ = Array<Eigen::Vector<T, Axes + 1>>(context_, count, {.name = "spheres"});
    const Eigen::Vector2d found = kernel(context_, "level_set_spheres", [&] {
      Int first_bad = spheres_.extent(0);
      Var<T> largest = T{0};
      for_each(spheres_, [&](Int n) {
        const Vector<T, Axes + 1> sphere = scaled(n);
        const Var<T> reach = sphere.template head<Axes>().cwiseAbs().maxCoeff() + sphere[Axes];
        first_bad =
            min(first_bad, select(sphere[Axes] >= 0 && reach < T{Band<T, Axes>::farthest_cell}, spheres_.extent(0), n));
        largest = max(largest, sphere[Axes]);
        spheres_[n] = sphere;
      });
      return Vector<double, 2>(cast<double>(first_bad), cast<double>(largest));
    })();
    if (found[0] == count) return found[1];
    const auto bad = static_cast<int>(found[0]);
    const Eigen::Vector<T, Axes> center = given_.centers.read(bad);
    fail(
        "level_set_from_particles: particle {} is at ({}) with the radius {}; each must be finite, within {} cells of "
        "0, and have no negative radius",
        bad, fmt::join(center, ", "), given_.radii ? given_.radii->read(bad) : given_.radius, band_.farthest_cell);
  }

  /// Calls `visit(column)` for each column of blocks that the sphere's band reaches. `nearest` and `farthest` are the
  /// squared distances from the center to the column's cells, along the axes before `axis`.
  void for_each_column(const Vector<T, Axes + 1>& sphere, const std::function<void(const Column&)>& visit, int axis = 0,
                       Cell block = Cell::Zero(), const Var<T>& nearest = T{0}, const Var<T>& farthest = T{0}) const {
    constexpr T last_cell = block_side - 1;
    const auto first_from = [](const Var<T>& x) { return cast<int>(ceil(x * T(1.0 / block_side))); };
    const auto end_until = [](const Var<T>& x) { return floor_to_int(x * T(1.0 / block_side)) + 1; };
    const auto half_chord = [](const Var<T>& radius, const Var<T>& offset_squared) {
      return sqrt(greater<T>(radius * radius - offset_squared, T{0}));
    };
    const Var<T>& center = sphere[axis];
    const Var<T> reach = half_chord(sphere[Axes] + band_.parameter(band_.width), nearest);
    const Int begin = first_from(center - reach - last_cell);
    const Int end = end_until(center + reach);
    if (axis < last_axis) {
      return for_range(begin, end, [&](Int index) {
        const Var<T> offset = abs(center - (cast<T>(index * block_side) + last_cell / 2));
        const Var<T> gap = greater<T>(offset - last_cell / 2, T{0});
        const Var<T> span = offset + last_cell / 2;
        block[axis] = index;
        for_each_column(sphere, visit, axis + 1, block, nearest + gap * gap, farthest + span * span);
      });
    }
    if (!has_cores_) return visit({block, begin, end, end, end});
    const Var<T> core = half_chord(greater<T>(sphere[Axes] - band_.parameter(band_.width), T{0}), farthest);
    const Int core_begin = first_from(center - core);
    visit({block, begin, end, core_begin, max(core_begin, end_until(center + core - last_cell))});
  }

  void fill_cores() const {
    const Scalar<int> count(context_);
    const auto for_each_core = [&](const std::function<void(const Column&)>& visit) {
      const auto if_any = [&](const Column& column) {
        if_(column.core_begin < column.core_end, [&] { visit(column); });
      };
      const auto visit_all = [&] { for_each(spheres_, [&](Int n) { for_each_column(spheres_[n], if_any); }, {true}); };
      kernel(context_, "level_set_cores", visit_all)();
    };
    for_each_core([&](const Column&) { count += 1; });
    // Each has its first block, and then the end of its blocks along the last axis.
    const Array<Eigen::Vector<int, Axes + 1>> cores(context_, count.read(), {.name = "cores of spheres"});
    for_each_core([&](const Column& column) {
      Index<Axes + 1> core;
      core << column.block.template head<last_axis>(), column.core_begin, column.core_end;
      cores[fetch_sub(count.value(), 1) - 1] = core;
    });
    std::vector<Region> regions;
    for (const Eigen::Vector<int, Axes + 1>& core : cores.to_vector()) {
      regions.push_back(tile_at<Axes>(point_of<Axes>(core.template head<Axes>()), block_side));
      regions.back().end[last_axis] = core[Axes] * block_side;
    }
    band_.topology.fill_inside(std::move(regions));
  }

  /// Launches `visit(sphere, block)` for each block that a sphere's band reaches, unless it is in any sphere's core.
  void for_each_pair(const std::function<void(const Int&, const Cell&)>& visit) const {
    const auto visit_sphere = [&](Int n) {
      for_each_column(spheres_[n], [&](const Column& column) {
        const Int skipped = column.core_end - column.core_begin;
        for_range(column.begin, column.end - skipped, [&](Int index) {
          Cell block = column.block;
          block[last_axis] = select(index < column.core_begin, index, index + skipped);
          if (!has_cores_) return visit(n, block);
          if_(band_.phi[block * block_side] > 0, [&] { visit(n, block); });
        });
      });
    };
    kernel(context_, "level_set_pairs", [&] { for_each(spheres_, visit_sphere, {.independent = true}); })();
  }

  void list_spheres() {
    for_each_pair([&](const Int&, const Cell& block) { count_[block] += 1; });
    const int blocks = number_cells(number_);
    blocks_ = Array<Eigen::Vector<int, Axes>>(context_, blocks);
    starts_ = Array<int>(context_, blocks + 1);
    const auto list_block = [&](Cell block) {
      blocks_[number_[block]] = block;
      starts_[number_[block]] = count_[block];
    };
    kernel(context_, "level_set_blocks", [&] { for_each(number_, list_block, {.independent = true}); })();
    members_ = Array<int>(context_, exclusive_scan(starts_, starts_), {.name = "spheres of each block"});
    const Array<int> next = starts_.clone();
    for_each_pair([&](const Int& n, const Cell& block) { members_[fetch_add(next[number_[block]], 1)] = n; });
  }

  /// For each cell of each block, folds `update(best, n, rank)` over the block's spheres, from `Best`'s default, and
  /// stores `result(best)`. The rank is the signed distance or, if all radii are equal, the squared one to the center.
  template <class Best, class Stored>
  [[nodiscard]] Array<Stored, 2> search(const auto& update, const auto& result) const {
    const Array<Stored, 2> results(context_, {blocks_.size(0), block_cells}, {.name = "cells near particles"});
    // An iteration takes a line of cells along the first axis, which share their distances along the others.
    const auto search_line = [&](Int block, Int line) {
      Vector<T, Axes> first = cast<T>((blocks_[block] * block_side).eval());
      first[last_axis] += cast<T>(line % block_side);
      if (Axes == 3) first[1] += cast<T>(line / block_side);
      std::array<Best, block_side> best;
      for_range(starts_[block], starts_[block + 1], [&](Int member) {
        const Int n = members_[member];
        const Vector<T, Axes + 1> sphere = spheres_[n];
        const Vector<T, Axes> offset = first - sphere.template head<Axes>();
        const Var<T> across = offset.template tail<last_axis>().squaredNorm();
        for (int k = 0; k < block_side; ++k) {
          const Var<T> along = offset[0] + static_cast<T>(k);
          const Var<T> squared = along * along + across;
          update(best[k], n, given_.radii ? Var<T>(sqrt(squared) - sphere[Axes]) : squared);
        }
      });
      for (int k = 0; k < block_side; ++k) results(block, k * layer_cells + line) = result(best[k]);
    };
    const auto search_all = [&] {
      parallel_for(Index<2>::Zero(), Index<2>(blocks_.extent(0), layer_cells), search_line, {.independent = true});
    };
    no_grad([&] { kernel(context_, "level_set_nearest", search_all, {.fast_math = true})(); });
    return results;
  }

  /// In a kernel: a cell's entry in the results of `search`.
  [[nodiscard]] Index<2> entry_of(const Cell& cell) const {
    const Cell block = cell.unaryExpr([](const Int& x) { return x >> std::countr_zero<unsigned>(block_side); });
    Int place = 0;
    for (int axis = 0; axis < Axes; ++axis) place = place * block_side + (cell[axis] & (block_side - 1));
    return {Int(number_[block]), place};
  }

  void set_from_distances() const {
    struct Least {
      Var<T> rank = std::numeric_limits<T>::infinity();
    };
    const auto lower = [](Least& least, const Int&, const Var<T>& rank) { least.rank = lesser(rank, least.rank); };
    const auto distance = [&](const Least& least) {
      const Var<T> radius = band_.parameter(given_.radius) / band_.parameter(band_.cell_size);
      return limited<T>(given_.radii ? least.rank : sqrt(least.rank) - radius, band_.parameter(band_.width));
    };
    const Array<T, 2> distances = search<Least, T>(lower, distance);
    band_.sweep("level_set_particles", [&](const Cell& cell) { band_.phi[cell] = distances[entry_of(cell)]; });
  }

  /// Only the nearest sphere has a derivative, so a tape need not record the search.
  void set_from_nearest() const {
    struct Nearest {
      Var<T> rank = std::numeric_limits<T>::infinity();
      Int sphere = 0;
    };
    const auto choose = [](Nearest& nearest, const Int& n, const Var<T>& rank) {
      // A block's list is in no fixed order.
      const Bool wins = rank < nearest.rank || (rank == nearest.rank && n < nearest.sphere);
      nearest = {select(wins, rank, nearest.rank), select(wins, n, nearest.sphere)};
    };
    const Array<int, 2> nearest = search<Nearest, int>(choose, [](const Nearest& best) { return best.sphere; });
    band_.sweep("level_set_particles", [&](const Cell& cell) {
      const Vector<T, Axes + 1> sphere = scaled(nearest[entry_of(cell)]);
      const Var<T> distance = (cast<T>(cell) - sphere.template head<Axes>()).norm() - sphere[Axes];
      band_.phi[cell] = limited(distance, band_.parameter(band_.width));
    });
  }

  const Band<T, Axes>& band_;
  Context& context_;
  const Spheres& given_;
  Array<Eigen::Vector<T, Axes + 1>> spheres_;
  bool has_cores_ = false;

  // Of each block that some sphere's band reaches.
  Field<int, Axes> count_;
  Field<int, Axes> number_;
  std::shared_ptr<Tree<Axes>> tree_;
  Array<Eigen::Vector<int, Axes>> blocks_;  // by number
  Array<int> starts_;                       // in `members_`
  Array<int> members_;
};

}  // namespace
}  // namespace level_sets

template <class T, int Axes>
void LevelSets<T, Axes>::from_spheres(const Phi& phi, const Spheres& spheres, const BandOptions& options) {
  const level_sets::Band<T, Axes> band("level_set_from_particles", phi, options, {.scratch = false});
  if (!spheres.radii && !(spheres.radius > 0 && std::isfinite(spheres.radius)))
    fail("level_set_from_particles takes a positive, finite radius, not {}", spheres.radius);
  if (spheres.radii && spheres.radii->size() != spheres.centers.size())
    fail("level_set_from_particles was given {} radii for {} particles", spheres.radii->size(), spheres.centers.size());
  level_sets::Rasterizer<T, Axes>(band, spheres).run();
  band.store();
}

#define LACUNA_FROM_SPHERES(T, Axes) \
  template void LevelSets<T, Axes>::from_spheres(const Phi&, const Spheres&, const BandOptions&);
LACUNA_EACH_LEVEL_SET(LACUNA_FROM_SPHERES)

}  // namespace lacuna::detail
