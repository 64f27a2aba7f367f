#include "spatial/meshes/enclosure.hpp"

#include <numeric>

#include <lacuna/runtime/launch/kernel.hpp>

#include "spatial/meshes/inside.hpp"
#include "spatial/meshes/orientation.hpp"

namespace lacuna::detail::meshes {
namespace {

constexpr int probes_of_triangle = 4;
/// Far enough from a sharp corner that a probe is still inside its own shell.
constexpr double from_corner = 50 * hairline;

std::pair<int, int> shells_of(const Enclosure::Pair& pair) { return {pair.inner, pair.outer}; }

}  // namespace

bool holds(const Eigen::AlignedBox3d& outer, const Eigen::AlignedBox3d& inner) {
  return (outer.min() - inner.min()).maxCoeff() <= from_corner && (inner.max() - outer.max()).maxCoeff() <= from_corner;
}

Enclosure::Enclosure(Context& context, const Shells& shells, const Pieces& pieces, const LoosePieces& loose)
    : context_(context), shells_(shells), is_outweighed_(shells.list.size()) {
  const bool has_loose = !loose.as_given.empty();
  find_pairs(has_loose);
  std::vector<int> starts(shells.list.size() + 1);
  std::vector<Eigen::Vector2i> outer_triangles;
  for (const Pair& pair : pairs_) {
    ++starts[pair.inner + 1];
    outer_triangles.emplace_back(shells.list[pair.outer].first, shells.list[pair.outer].end);
  }
  std::vector<Eigen::Vector3i> probed;
  for (int index = 0; index < std::ssize(shells.list); ++index) {
    const Shell& shell = shells.list[index];
    if (starts[index + 1] == 0 && !has_loose) continue;
    for (int k = 0; k < std::ssize(pieces.list[shell.piece].triangles); ++k)
      probed.emplace_back(shell.first + k, index, shell.faces_out ? 1 : -1);
  }
  if (probed.empty()) return;

  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  search_.emplace(context, Array<Eigen::Vector3d>(context, shells.mesh.points),
                  Array<Eigen::Vector3i>(context, shells.mesh.elements));
  probed_ = {context, probed};
  starts_ = {context, starts};
  outer_triangles_ = {context, outer_triangles};
  is_in_loose_ = Array<bool>(context, probes_of_triangle * probed.size());
  is_seen_ = Array<bool>(context, 2 * pairs_.size());
  if (has_loose) probe_loose(loose);

  (void)find_covered(std::vector(pairs_.size(), true), false);
  const std::vector<bool> is_seen = is_seen_.to_vector();
  for (std::size_t index = 0; index < pairs_.size(); ++index) {
    pairs_[index].is_partly_within = is_seen[2 * index + 1];
    pairs_[index].is_wholly_within = !is_seen[2 * index];
  }
}

/// By sweep and prune.
void Enclosure::find_pairs(bool has_loose) {
  const std::vector<Shell>& all = shells_.list;
  std::vector<int> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) { return all[index].bounds.min().x(); });
  std::vector<Eigen::AlignedBox3d> covers(all.size());
  for (auto one = order.begin(); one != order.end(); ++one) {
    const Eigen::AlignedBox3d& first = all[*one].bounds;
    for (auto other = one + 1; other != order.end() && all[*other].bounds.min().x() < first.max().x(); ++other) {
      const Eigen::AlignedBox3d& second = all[*other].bounds;
      if (!first.intersects(second)) continue;
      if (all[*one].faces_out == all[*other].faces_out && !(holds(first, second) && holds(second, first))) continue;
      pairs_.insert(pairs_.end(), {{*one, *other}, {*other, *one}});
      covers[*one].extend(second);
      covers[*other].extend(first);
    }
  }
  if (!has_loose)
    std::erase_if(pairs_, [&](const Pair& pair) { return !holds(covers[pair.inner], all[pair.inner].bounds); });
  std::ranges::sort(pairs_, {}, shells_of);
}

Vector<double, 3> Enclosure::place_of(const Int& probe) const {
  const Triangle<double> triangle = search_->triangle(probed_[probe / probes_of_triangle][0]);
  const Vector<double, 3> center = center_of(triangle);
  Vector<double, 3> corner = center;
  for (int k = 0; k < 3; ++k)
    corner = select(probe % probes_of_triangle == k, Vector<double, 3>(triangle.col(k)), corner);
  const Vector<double, 3> inward = center - corner;
  return corner + lesser<double>(from_corner / sqrt(dot(inward, inward)), 1.0) * inward -
         hairline * normal_of(triangle);
}

void Enclosure::probe_loose(const LoosePieces& loose) {
  const Array<Eigen::Vector3d> points(context_, shells_.mesh.points);
  const SearchedMesh<double> as_given(context_, points, {context_, loose.as_given});
  const SearchedMesh<double> turned(context_, points, {context_, loose.turned});
  const Array<bool> is_outweighed(context_, is_outweighed_.size());
  kernel(context_, "(mesh fragments)", [&] {
    for_each(is_in_loose_, [&](Int probe) {
      const Vector<double, 3> place = place_of(probe);
      const Index<3> source = probed_[probe / probes_of_triangle];
      const Double winding = rough_winding(turned, place).value;
      is_in_loose_[probe] =
          and_(winding > 0.5, [&] { return source[2] * rough_winding(as_given, place).value < -0.5; });
      if_(and_(winding < -0.5, [&] { return winding + winding_value(*search_, place) < 0.5; }),
          [&] { is_outweighed[source[1]] = true; });
    });
  })();
  is_outweighed_ = is_outweighed.to_vector();
}

bool Enclosure::coincide(const Pair& pair) const {
  const auto reverse = std::ranges::equal_range(pairs_, std::pair(pair.outer, pair.inner), {}, shells_of);
  return pair.is_wholly_within && !reverse.empty() && reverse.front().is_wholly_within;
}

std::vector<bool> Enclosure::find_covered(const std::vector<bool>& counts, bool with_loose) const {
  std::vector<bool> is_covered(shells_.list.size());
  if (!search_) return is_covered;
  const Array<int> is_counted(context_, std::vector<int>(counts.begin(), counts.end()));
  const Array<bool> is_seen(context_, 2 * is_covered.size());  // a probe that is not covered, and one that is
  kernel(context_, "(mesh cavities)", [&](Bool takes_loose) {
    for_each(is_in_loose_, [&](Int probe) {
      const Vector<double, 3> place = place_of(probe);
      const Int shell = probed_[probe / probes_of_triangle][1];
      Bool is_within_any = takes_loose && is_in_loose_[probe];
      for_range(starts_[shell], starts_[shell + 1], [&](Int pair) {
        if_(is_counted[pair] == 0, continue_);
        const Index<2> range = outer_triangles_[pair];
        Int winding = 0;
        for_each_crossing(*search_, place, [&](const Int& leaf, const Int& crossing) {
          const Int triangle = search_->tree().primitive(leaf);
          winding += select(range[0] <= triangle && triangle < range[1], crossing, 0);
        });
        is_seen_[2 * pair + cast<int>(winding > 0)] = true;
        is_within_any = is_within_any || winding > 0;
      });
      is_seen[2 * shell + cast<int>(is_within_any)] = true;
    });
  })(with_loose);
  const std::vector<bool> seen = is_seen.to_vector();
  for (std::size_t index = 0; index < is_covered.size(); ++index)
    is_covered[index] = seen[2 * index + 1] && !seen[2 * index];
  return is_covered;
}

}  // namespace lacuna::detail::meshes
