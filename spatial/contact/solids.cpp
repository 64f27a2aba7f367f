#include "spatial/contact/solids.hpp"

#include <map>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/spatial/contact.hpp>

#include "core/disjoint_sets.hpp"
#include "core/fail.hpp"

namespace lacuna {
namespace detail::contact {
namespace {

using Face = std::array<int, 3>;
using Tetrahedra = std::vector<std::array<int, 4>>;

template <class Nodes>
Nodes sorted(Nodes nodes) {
  std::ranges::sort(nodes);
  return nodes;
}

/// Those that belong to only one of the tetrahedra.
template <class Nodes>
std::vector<Face> outer_faces(const std::vector<Nodes>& tetrahedra) {
  constexpr std::array<Face, 4> outward_faces{{{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}}};
  std::vector<std::pair<Face, Face>> faces;  // each with its nodes sorted, and as it is
  for (const Nodes& nodes : tetrahedra) {
    for (const auto& [a, b, c] : outward_faces) {
      const Face face{nodes[a], nodes[b], nodes[c]};
      faces.emplace_back(sorted(face), face);
    }
  }
  std::ranges::sort(faces);

  std::vector<Face> outer;
  for (std::size_t k = 0; k < faces.size(); ++k) {
    const auto is_same = [&](std::size_t other) {
      return other < faces.size() && faces[other].first == faces[k].first;
    };
    if (!is_same(k - 1) && !is_same(k + 1)) outer.push_back(faces[k].second);
  }
  return outer;
}

/// Each set of four nodes once. One that a term has in six orders is left out: those are the hinges at the six edges of
/// a shell of four triangles.
Tetrahedra distinct_elements(std::span<const std::span<const int>> terms) {
  using Nodes = std::array<int, 4>;
  constexpr int edges_of_tetrahedron = 6;
  Tetrahedra all;
  for (const std::span<const int> nodes : terms) {
    std::vector<std::pair<Nodes, Nodes>> orders;  // each element with its nodes sorted, and as it is
    for (std::size_t k = 0; k < nodes.size(); k += 4) {
      const Nodes element{nodes[k], nodes[k + 1], nodes[k + 2], nodes[k + 3]};
      orders.emplace_back(sorted(element), element);
    }
    std::ranges::sort(orders);
    orders.erase(std::ranges::unique(orders).begin(), orders.end());
    for (auto first = orders.begin(); first != orders.end();) {
      const auto last = std::find_if(first, orders.end(), [&](const auto& next) { return next.first != first->first; });
      if (last - first != edges_of_tetrahedron) all.push_back(first->first);
      first = last;
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

void connect(DisjointSets& sets, const auto& elements) {
  for (const auto& nodes : elements) {
    for (const int node : nodes) sets.unite(nodes[0], node);
  }
}

/// Those of the elements that belong to solids. The triangles are sorted.
Tetrahedra solid_part(Tetrahedra elements, const std::vector<Face>& triangles, std::size_t nodes) {
  DisjointSets bodies(nodes);
  connect(bodies, elements);
  std::map<int, bool> is_solid;
  for (const Face& face : outer_faces(elements)) {
    bool& so_far = is_solid.try_emplace(bodies.find(face[0]), true).first->second;
    so_far = so_far && std::ranges::binary_search(triangles, sorted(face));
  }
  std::erase_if(elements, [&](const std::array<int, 4>& element) { return !is_solid[bodies.find(element[0])]; });
  return elements;
}

/// A point on a face counts, since it may lie between two tetrahedra.
Bool is_in_tetrahedron(const Point& point, const Corners& x) {
  constexpr double rounding = 1e-9;
  const auto volume_of = [](const Corners& y) { return (y[1] - y[0]).cross(y[2] - y[0]).dot(y[3] - y[0]); };
  const Double whole = volume_of(x);
  Bool is_within = whole != 0;
  for (int k = 0; k < 4; ++k) {
    Corners part = x;
    part[k] = point;
    is_within = is_within && volume_of(part) / whole >= -rounding;
  }
  return is_within;
}

}  // namespace

Solids::Solids(Context& context, std::span<const int> corners, std::span<const int> fixed,
               const std::vector<std::span<const int>>& terms)
    : context_(context) {
  if (terms.empty()) return;
  const auto is_fixed = [&](int node) { return fixed[node] == 0b111; };
  std::vector<Face> triangles;
  for (std::size_t k = 0; k < corners.size(); k += 3)
    triangles.push_back(sorted(Face{corners[k], corners[k + 1], corners[k + 2]}));
  DisjointSets surfaces(fixed.size());
  connect(surfaces, triangles);
  std::vector<int> samples(fixed.size(), -1);
  for (const int node : corners) {
    if (int& sample = samples[surfaces.find(node)]; sample < 0 || is_fixed(sample)) sample = node;
  }
  std::erase(samples, -1);
  if (samples.size() < 2) return;

  // A solid may be made of several terms, and a term that is no solid may share its nodes.
  std::ranges::sort(triangles);
  Tetrahedra solid = solid_part(distinct_elements(terms), triangles, fixed.size());
  for (std::size_t term = 0; term < terms.size() && terms.size() > 1; ++term)
    std::ranges::copy(solid_part(distinct_elements({&terms[term], 1}), triangles, fixed.size()),
                      std::back_inserter(solid));
  if (solid.empty()) return;

  DisjointSets bodies(fixed.size());
  connect(bodies, solid);
  std::vector<Eigen::Vector2i> owners(fixed.size());
  for (int node = 0; node < std::ssize(owners); ++node) owners[node] = {bodies.find(node), is_fixed(node) ? 1 : 0};
  std::vector<Eigen::Vector4i> tetrahedra;
  tetrahedra.reserve(solid.size());
  for (const std::array<int, 4>& nodes : solid) tetrahedra.emplace_back(nodes.data());
  tetrahedra_ = scratch_of(context, tetrahedra);
  owners_ = scratch_of(context, owners);
  samples_ = scratch_of(context, samples);
  count_ = tetrahedra_.size(0);
}

std::string Solids::find_buried(const Points& x) {
  if (count_ == 0) return {};
  const auto box_of = [&](const Int& index) {
    const Corners at = Pair{tetrahedra_[index], false}.corners(x);
    return Bounds<double>{at[0], at[0]}.merged({at[1], at[1]}).merged({at[2], at[2]}).merged({at[3], at[3]});
  };
  if (tree_) {
    tree_->refit(box_of);
  } else {
    tree_.emplace(context_, count_, box_of);
  }
  const std::int64_t key = kernel(context_, "contact (solids)", [&] {
    Var<std::int64_t> first = no_key;
    for_each(samples_, [&](const Int& sample) {
      const Int node = samples_[sample];
      const Point place = x[node];
      Var<std::int64_t> own = no_key;
      tree_->for_each_overlap({place, place}, [&](const Int& index) {
        const Index<4> nodes = tetrahedra_[index];
        Bool are_fixed = owners_[node][1] == 1;
        for (const Int& corner : nodes) are_fixed = are_fixed && owners_[corner][1] == 1;
        if_(are_fixed || owners_[node][0] == owners_[nodes[0]][0], continue_);
        if_(is_in_tetrahedron(place, Pair{nodes, false}.corners(x)), [&] { own = min(own, key_of(node, index)); });
      });
      first = min(first, own);
    });
    return first;
  })();
  if (key == no_key) return {};
  const Eigen::Vector4i nodes = tetrahedra_.read(static_cast<int>(key));
  return fmt::format("node {} is inside another solid, in the tetrahedron ({}, {}, {}, {})", key >> 32, nodes[0],
                     nodes[1], nodes[2], nodes[3]);
}

}  // namespace detail::contact

Array<Eigen::Vector3i> boundary_of(const Array<Eigen::Vector4i>& tetrahedra) {
  std::vector<Eigen::Vector3i> boundary;
  for (const std::array<int, 3>& face : detail::contact::outer_faces(tetrahedra.to_vector()))
    boundary.emplace_back(face.data());
  return {detail::Internals::of(tetrahedra).owner()->context()->owner(), boundary};
}

}  // namespace lacuna
