// Connected components by hooking and shortcutting, after Shiloach and Vishkin, "An O(log n) parallel connectivity
// algorithm", 1982. A cell's name is one more than its slot, and the name 0 stands for all that is anchored.
//
// The kernels that build the forest read parents while other threads lower them. That is harmless: at all times a
// parent is a lower name in the same component, and the last round changes nothing.
#include "numerics/multigrid/pockets.hpp"

#include <algorithm>
#include <cmath>

#include <lacuna/numerics/scan.hpp>

namespace lacuna::detail::multigrid {
namespace {

/// A term has twice this many bits, and is summed in two halves, so that 2^31 terms cannot overflow either.
constexpr int half_bits = 31;

/// A pocket has several sums, so that threads seldom add to the same one. Runs of this many slots share one.
constexpr int stripe_shift = 12;
constexpr int most_stripes = 256;

void shortcut(Context& context, const Array<int>& parent) {
  const auto climb = [&](Int name) {
    Int root = parent[name];
    Int above = parent[root];
    while_([&] { return above != root; },
           [&] {
             root = above;
             above = parent[root];
           });
    parent[name] = root;
  };
  kernel(context, "poisson_roots", [&] { for_each(parent, climb, {.independent = true}); })();
}

}  // namespace

template <class T, int Axes>
void Pockets<T, Axes>::find(const Stencil<T, Axes>& stencil, const Values<std::uint8_t, Axes>& openings) {
  const Array<int> parent(grid_.context(), grid_.slots() + 1);
  // Most links are taken here, with no atomics.
  grid_.sweep_sites("poisson_forest", [&](const Site<Axes>& site) {
    Int least = name_of(site);
    for (int axis = 0; axis < Axes; ++axis) {
      least = select(stencil.link(site, axis, -1) > 0, min(least, name_of(site.neighbor(axis, -1))), least);
    }
    parent[name_of(site)] = select(openings[site] == 0 || stencil.anchor(site) > 0, 0, least);
  });
  shortcut(grid_.context(), parent);
  while (join(stencil, parent)) shortcut(grid_.context(), parent);
  number(parent);
}

/// Hooks one tree under the other wherever a link joins two. Returns whether there was any such link.
template <class T, int Axes>
bool Pockets<T, Axes>::join(const Stencil<T, Axes>& stencil, const Array<int>& parent) const {
  const auto hook = [&](const Site<Axes>& site) {
    const Int own = parent[name_of(site)];
    Int hooks = 0;
    for (int axis = 0; axis < Axes; ++axis) {
      const Bool is_linked = stencil.link(site, axis, -1) > 0;
      const Int other = parent[select(is_linked, name_of(site.neighbor(axis, -1)), name_of(site))];
      if_(is_linked && other != own, [&] {
        atomic_min(parent[max(own, other)], min(own, other));
        hooks = 1;
      });
    }
    return hooks;
  };
  // A parent may be read before or after another site lowers it. Either is in the same pocket, and rounds go on to the
  // end.
  return grid_.sum("poisson_join", hook, {.independent = true}) > 0;
}

template <class T, int Axes>
void Pockets<T, Axes>::number(const Array<int>& root) {
  Context& context = grid_.context();
  const Array<bool> is_root(context, root.size());
  kernel(context, "poisson_sealed", [&] { for_each(root, [&](Int name) { is_root[name] = root[name] == name; }); })();
  const Array<int> roots = indices_where(is_root);
  count_ = roots.size(0) - 1;
  if (count_ == 0) return;

  pocket_ = Array<int>(context, root.size());
  kernel(context, "poisson_pockets", [&] {
    for_each(roots, [&](Int pocket) { pocket_[roots[pocket]] = pocket; });
    const auto inherit = [&](Int name) { if_(root[name] != name, [&] { pocket_[name] = pocket_[root[name]]; }); };
    for_each(root, inherit, {.independent = true});
  })();
  const int stripes = std::clamp((grid_.slots() >> stripe_shift) / count_, 1, most_stripes);
  sums_ = Array<Eigen::Vector3<std::int64_t>, 2>(context, {stripes, count_ + 1});
  means_ = Array<T>(context, count_ + 1);
}

/// Sums v 2^exponent in fixed point, which unlike floating point is associative. A sum holds the upper halves, the
/// lower halves, and how many terms there are.
template <class T, int Axes>
void Pockets<T, Axes>::add_up(const Values<T, Axes>& v, int exponent) const {
  using Sum = Vector<std::int64_t, 3>;
  sums_.fill(Eigen::Vector3<std::int64_t>::Zero());
  grid_.sweep("poisson_sums", [&](const Index<Axes>& aggregate) {
    const Int stripe = (grid_.slot(Site<Axes>{aggregate, 0}) >> stripe_shift) % sums_.extent(0);
    // The cells of an aggregate are nearly always in one pocket, and then share one addition.
    Int common = 0;
    each_site(aggregate, [&](const Site<Axes>& site) { common = max(common, pocket_[name_of(site)]); });
    Sum shared = Sum::Zero();
    each_site(aggregate, [&](const Site<Axes>& site) {
      const Int pocket = pocket_[name_of(site)];
      // In two steps, as 2^exponent itself may overflow.
      const Double halfway = v[site] * parameter<double>(std::ldexp(1.0, exponent / 2));
      const auto fixed = cast<std::int64_t>(halfway * parameter<double>(std::ldexp(1.0, exponent - exponent / 2)));
      const Sum term(fixed >> half_bits, fixed & ((std::int64_t{1} << half_bits) - 1), 1);
      shared += term * cast<std::int64_t>(pocket == common);
      if_(pocket != common && pocket > 0, [&] { sums_(stripe, pocket) += term; });
    });
    if_(common > 0, [&] { sums_(stripe, common) += shared; });
  });
}

template <class T, int Axes>
double Pockets<T, Axes>::remove_means(const Values<T, Axes>& v) const {
  if (count_ == 0) return 0;
  const double largest = grid_.maximum("poisson_peak", [&](const Site<Axes>& site) { return abs(v[site]); });
  if (largest == 0 || !std::isfinite(largest)) return 0;
  const int magnitude = std::ilogb(largest);
  add_up(v, 2 * half_bits - 1 - magnitude);

  const double unit = std::ldexp(1.0, magnitude);
  const double squares = kernel(grid_.context(), "poisson_means", [&] {
    Double total = 0.0;
    parallel_for(1, means_.extent(0), [&](Int pocket) {
      Vector<std::int64_t, 3> sum = Vector<std::int64_t, 3>::Zero();
      for_range(0, sums_.extent(0), [&](Int stripe) { sum += sums_(stripe, pocket); });
      const Vector<double, 3> real = cast<double>(sum);
      const Double mean = (real[0] * std::ldexp(1.0, half_bits) + real[1]) * std::ldexp(2.0, -2 * half_bits) / real[2];
      means_[pocket] = cast<T>(mean * parameter<double>(unit));
      total += real[2] * mean * mean;
    });
    return total;
  })();
  grid_.sweep_sites("poisson_center",
                    [&](const Site<Axes>& site) { v[site] = v[site] - means_[pocket_[name_of(site)]]; });
  return std::sqrt(squares) * unit;
}

template class Pockets<float, 2>;
template class Pockets<float, 3>;
template class Pockets<double, 2>;
template class Pockets<double, 3>;

}  // namespace lacuna::detail::multigrid
