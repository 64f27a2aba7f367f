#include "numerics/multigrid/hierarchy.hpp"

#include <cmath>

namespace lacuna::detail::multigrid {
namespace {

/// Before the coarse correction, and again after it. Coarse sweeps are cheap, and keep the number of iterations from
/// growing with the number of levels.
int sweeps_at(int depth) { return depth == 0 ? 2 : 4; }

/// Coarse cells are twice as far apart, so a link is half the sum of the fine ones.
constexpr double link_share = 0.5;

/// The free surface stays where it is, so the distance to it less than doubles at first: it is half a cell and a
/// margin. With a margin of two finest cells, balls, shells and tanks took the fewest iterations.
double surface_share(int depth) {
  const auto distance = [](int level) { return std::ldexp(0.5, level) + 2; };
  return distance(depth) / distance(depth + 1);
}

template <class T>
Var<T> quotient(const Var<T>& value, const Var<T>& diagonal) {
  return select(diagonal > 0, value / diagonal, T{0});
}

template <class T, int Axes>
bool has_links(const Level<T, Axes>& level) {
  const auto links = [&](const Site<Axes>& site) {
    Var<T> sum = T{0};
    for (int axis = 0; axis < Axes; ++axis) sum += level.stencil.link(site, axis, -1);
    return sum;
  };
  return level.grid.maximum("poisson_links", links) > 0;
}

}  // namespace

template <class T, int Axes>
void Level<T, Axes>::start(const Site<Axes>& site, const Var<T>& value) const {
  b[site] = value;
  if (site.color() == Color::red) x[site] = quotient(value, stencil.diagonal(site));
}

template <class T, int Axes>
void Level<T, Axes>::relax(Color color) const {
  grid.sweep_sites("poisson_relax", [&](const Site<Axes>& site) {
    if (site.color() == color) x[site] = quotient(b[site] + stencil.pull(x, site), stencil.diagonal(site));
  });
}

template <class T, int Axes>
void Hierarchy<T, Axes>::build() {
  for (coarsest_ = 0; has_links(level(coarsest_)); ++coarsest_) coarsen(coarsest_);
  cycle_ = graph(finest_.grid.context(), "poisson_cycle", {}, [&] { visit(0); });
}

template <class T, int Axes>
void Hierarchy<T, Axes>::coarsen(int depth) {
  if (depth == std::ssize(coarse_)) coarse_.emplace_back(finest_.grid.context());
  const Level<T, Axes>& fine = level(depth);
  Coarse& coarse = coarse_[depth];
  coarse.grid.cover(fine.grid, fine.coarse_slot);
  coarse.grid.fit(coarse.transfer);

  // A row has the links of the lower faces, and then these.
  constexpr int anchor = Axes;
  constexpr int mass = Axes + 1;
  using Row = Vector<T, Axes + 2>;
  const Array<Eigen::Vector<T, Axes + 2>> rows(fine.grid.context(), coarse.grid.slots());
  const auto merge = [&](const Index<Axes>& aggregate) {
    Row row = Row::Zero();
    each_site(aggregate, [&](const Site<Axes>& site) {
      for (int axis = 0; axis < Axes; ++axis) {
        if (!site.is_upper(axis)) row[axis] += fine.stencil.link(site, axis, -1);
      }
      row[anchor] += fine.stencil.anchor(site);
      row[mass] += fine.stencil.mass(site);
    });
    rows[fine.coarse_slot[aggregate]] = row;
  };
  fine.grid.sweep("poisson_merge", merge, {.independent = true});  // each aggregate has a slot of its own
  coarse.grid.sweep_sites("poisson_coarsen", [&](const Site<Axes>& site) {
    const Row row = rows[coarse.grid.slot(site)];
    const Var<T> share = parameter<T>(surface_share(depth));
    for (int axis = 0; axis < Axes; ++axis) coarse.stencil.links[axis][site] = T{link_share} * row[axis];
    coarse.stencil.anchors[site] = share * row[anchor] + (1 - share) * row[mass];
    coarse.stencil.masses[site] = row[mass];
  });
}

template <class T, int Axes>
void Hierarchy<T, Axes>::visit(int depth) const {
  const Level<T, Axes>& here = level(depth);
  here.relax(Color::black);
  if (depth == coarsest_) return;
  for (int sweep = 1; sweep < sweeps_at(depth); ++sweep) {
    here.relax(Color::red);
    here.relax(Color::black);
  }
  restrict_defect(depth);
  visit(depth + 1);
  add_correction(depth);
  for (int sweep = 0; sweep < sweeps_at(depth); ++sweep) {
    here.relax(Color::black);
    here.relax(Color::red);
  }
}

/// Black cells have just been relaxed, and so have no defect.
template <class T, int Axes>
void Hierarchy<T, Axes>::restrict_defect(int depth) const {
  const Level<T, Axes>& fine = level(depth);
  const Coarse& coarse = coarse_[depth];
  fine.grid.sweep("poisson_restrict", [&](const Index<Axes>& aggregate) {
    Var<T> defect = T{0};
    each_site(aggregate, [&](const Site<Axes>& site) {
      if (site.color() == Color::red) defect += fine.b[site] - fine.stencil.apply(fine.x, site);
    });
    coarse.transfer[fine.coarse_slot[aggregate]] = defect;
  });
  coarse.grid.sweep_sites("poisson_start", [&](const Site<Axes>& site) {
    coarse.level.start(site, coarse.transfer[coarse.grid.slot(site)]);
  });
}

/// Black cells are about to be relaxed, and so need no correction.
template <class T, int Axes>
void Hierarchy<T, Axes>::add_correction(int depth) const {
  const Level<T, Axes>& fine = level(depth);
  const Coarse& coarse = coarse_[depth];
  coarse.grid.sweep_sites(
      "poisson_pack", [&](const Site<Axes>& site) { coarse.transfer[coarse.grid.slot(site)] = coarse.level.x[site]; });
  fine.grid.sweep("poisson_prolong", [&](const Index<Axes>& aggregate) {
    const Var<T> correction = coarse.transfer[fine.coarse_slot[aggregate]];
    each_site(aggregate, [&](const Site<Axes>& site) {
      if (site.color() != Color::red) return;
      fine.x[site] = fine.x[site] + select(fine.stencil.diagonal(site) > 0, correction, T{0});
    });
  });
}

template struct Level<float, 2>;
template struct Level<float, 3>;
template struct Level<double, 2>;
template struct Level<double, 3>;
template class Hierarchy<float, 2>;
template class Hierarchy<float, 3>;
template class Hierarchy<double, 2>;
template class Hierarchy<double, 3>;

}  // namespace lacuna::detail::multigrid
