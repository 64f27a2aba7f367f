#include "spatial/meshes/repeats.hpp"

#include <tbb/parallel_sort.h>

#include <numeric>

#include "spatial/meshes/pieces.hpp"

namespace lacuna::detail::meshes {
namespace {

/// What holds for this share of a patch's area holds for the patch.
constexpr double nearly_all = 0.75;

/// The copies of one triangle. In each list the likeliest strays come last.
struct Copies {
  std::vector<int> along;  // which face as the patch does
  std::vector<int> against;

  [[nodiscard]] int count() const { return static_cast<int>(along.size() + against.size()); }
  [[nodiscard]] int net() const { return static_cast<int>(std::ssize(along) - std::ssize(against)); }
  void drop_one(bool prefers_along) {
    (against.empty() || (prefers_along && !along.empty()) ? along : against).pop_back();
  }
};

/// For each triangle, how many of its edges an odd number of triangles share by their indices.
std::vector<int> count_odd_sides(const TriangleMesh& mesh) {
  std::vector<int> indices(mesh.points.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<int> counts(mesh.elements.size());
  for_each_edge(half_edges(mesh.elements, indices), indices, [&](std::span<const HalfEdge> sides, std::size_t) {
    for (const HalfEdge& side : sides) counts[side.triangle] += static_cast<int>(sides.size() % 2);
  });
  return counts;
}

bool rises(const Eigen::Vector3i& corners) {
  return ((corners[0] < corners[1]) != (corners[1] < corners[2])) == (corners[2] < corners[0]);
}

/// Each triangle of a mesh once, by the names of its points.
struct Distinct {
  Distinct(ContextState& context, const TriangleMesh& given) : mesh{given.points, {}} {
    const std::vector<int> names = weld(context, given.points);
    const auto named = [&](int index) {
      return given.elements[index].unaryExpr([&](int point) { return names[point]; }).eval();
    };
    const std::vector<int> odd_sides = count_odd_sides(given);
    std::vector<std::tuple<std::array<int, 3>, int, int>> order;
    order.reserve(given.elements.size());
    for (int index = 0; index < std::ssize(given.elements); ++index) {
      std::array<int, 3> corners{};
      std::ranges::partial_sort_copy(named(index), corners);
      order.emplace_back(corners, odd_sides[index], index);
    }
    context.execute([&] { tbb::parallel_sort(order); });
    for (const auto& [corners, odd, index] : order) {
      if (const Eigen::Vector3i rising(corners.data()); copies.empty() || rising != mesh.elements.back()) {
        mesh.elements.push_back(rising);
        copies.emplace_back();
      }
      (rises(named(index)) ? copies.back().along : copies.back().against).push_back(index);
    }
  }

  TriangleMesh mesh;
  std::vector<Copies> copies;
};

class Sifter {
 public:
  Sifter(ContextState& context, const TriangleMesh& mesh)
      : given_(mesh),
        distinct_(context, mesh),
        patches_(context, distinct_.mesh),
        branches_(patches_.list.size()),
        is_two_sided_(patches_.list.size()) {
    for (int index = 0; index < std::ssize(distinct_.copies); ++index) {
      Copies& copies = distinct_.copies[index];
      if (!rises(patches_.triangle(index))) std::swap(copies.along, copies.against);
    }
    for (const std::vector<HalfEdge>& rim : patches_.rims()) {
      if (rim.size() == 1) continue;
      for (const HalfEdge& side : rim) branches_[patches_.piece_of(side.triangle)].emplace_back(side, rim);
    }
    for (std::size_t patch = 0; patch < branches_.size(); ++patch) drop_strays_within(patch);
    for (std::size_t patch = 0; patch < branches_.size(); ++patch) drop_stray_copy_of(patch);
  }

  [[nodiscard]] SiftedMesh result() const {
    std::vector<int> patch_of(given_.elements.size(), -1);
    for (int index = 0; index < std::ssize(distinct_.copies); ++index) {
      for (const int copy : distinct_.copies[index].along) patch_of[copy] = patches_.piece_of(index);
      for (const int copy : distinct_.copies[index].against) patch_of[copy] = patches_.piece_of(index);
    }
    SiftedMesh sifted{{given_.points, {}}, {}};
    for (std::size_t index = 0; index < patch_of.size(); ++index) {
      if (patch_of[index] < 0) continue;
      sifted.mesh.elements.push_back(given_.elements[index]);
      sifted.is_two_sided.push_back(is_two_sided_[patch_of[index]]);
    }
    return sifted;
  }

 private:
  /// By area. NaN if the patch has none.
  [[nodiscard]] double mean(const Piece& patch, const std::function<double(const Copies&)>& value) const {
    double sum = 0;
    for (const int index : patch.triangles)
      sum += across(distinct_.mesh, distinct_.mesh.elements[index]).norm() / 2 * value(distinct_.copies[index]);
    return sum / patch.area;
  }

  void drop_strays_within(std::size_t number) {
    const Piece& patch = patches_.list[number];
    int wanted = 1;
    if (patch.is_closed || branches_[number].empty()) {
      const auto has_both = [](const Copies& copies) { return !copies.along.empty() && !copies.against.empty(); };
      is_two_sided_[number] = mean(patch, has_both) > nearly_all;
    } else {
      while (mean(patch, [&](const Copies& copies) { return copies.count() > wanted; }) > nearly_all) ++wanted;
    }
    const double usual_net = mean(patch, &Copies::net);
    for (const int index : patch.triangles) {
      Copies& copies = distinct_.copies[index];
      while (copies.count() > wanted) copies.drop_one(copies.net() > usual_net);
    }
  }

  /// Closed surfaces meet in even numbers. So a patch has one copy too many if it mostly ends in odd ones.
  void drop_stray_copy_of(std::size_t number) {
    std::size_t odd_edges = 0;
    int excess_along = 0;
    for (const auto& [own, rim] : branches_[number]) {
      int balance = 0;
      for (const HalfEdge& side : rim) balance += patches_.direction(side) * distinct_.copies[side.triangle].net();
      odd_edges += balance % 2 == 0 ? 0 : 1;
      excess_along += balance * patches_.direction(own);
    }
    if (2 * odd_edges <= branches_[number].size()) return;
    for (const int index : patches_.list[number].triangles) {
      if (Copies& copies = distinct_.copies[index]; copies.count() > 1) copies.drop_one(excess_along > 0);
    }
  }

  const TriangleMesh& given_;
  Distinct distinct_;
  Pieces patches_;
  // For each patch.
  std::vector<std::vector<std::pair<HalfEdge, std::span<const HalfEdge>>>> branches_;  // its side, and all the edge's
  std::vector<bool> is_two_sided_;
};

}  // namespace

SiftedMesh without_repeats(ContextState& context, const TriangleMesh& mesh) { return Sifter(context, mesh).result(); }

}  // namespace lacuna::detail::meshes
