#include "spatial/meshes/repeats.hpp"

#include <tbb/parallel_sort.h>

#include <map>
#include <numeric>

#include "core/disjoint_sets.hpp"
#include "spatial/meshes/pieces.hpp"

namespace lacuna::detail::meshes {
namespace {

/// What holds for this share of a patch's area holds for the patch.
constexpr double nearly_all = 0.75;
/// In radians: triangles that leave an edge at less than this to each other lie in one plane.
constexpr double least_angle = 1e-3;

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
        all_copies_(distinct_.copies),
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

  /// For each triangle: whether it lies between two-sided blocks. Nothing tells which copies belong to which block, but
  /// without such walls the blocks are one two-sided shell.
  [[nodiscard]] std::vector<bool> find_walls() const {
    DisjointSets groups(branches_.size());
    for (const std::vector<HalfEdge>& rim : patches_.rims()) {
      for (const HalfEdge& side : rim)
        groups.unite(patches_.piece_of(rim[0].triangle), patches_.piece_of(side.triangle));
    }
    std::map<int, std::vector<int>> members;
    for (int patch = 0; patch < std::ssize(branches_); ++patch) {
      if (!branches_[patch].empty()) members[groups.find(patch)].push_back(patch);
    }
    std::vector<int> layers(branches_.size());
    for (int patch = 0; patch < std::ssize(layers); ++patch) layers[patch] = count_layers(patch);
    std::vector<bool> is_wall(given_.elements.size());
    for (const auto& [group, patches] : members) {
      const int least = layers[std::ranges::min(patches, {}, [&](int patch) { return layers[patch]; })];
      const auto is_face_or_wall = [&](int patch) {
        return distinct_.copies[patches_.list[patch].triangles[0]].net() == 0 &&
               (layers[patch] == least || (layers[patch] == 2 * least && greatest_lean(patch) <= least));
      };
      if (!std::ranges::all_of(patches, is_face_or_wall)) continue;
      for (const int patch : patches) {
        if (layers[patch] == least) continue;
        for (const int index : patches_.list[patch].triangles) {
          for (const int copy : all_copies_[index].along) is_wall[copy] = true;
          for (const int copy : all_copies_[index].against) is_wall[copy] = true;
        }
      }
    }
    return is_wall;
  }

 private:
  /// From the edge to the third corner of the side's triangle, at right angles.
  [[nodiscard]] Eigen::Vector3d spoke_of(const HalfEdge& side) const {
    const std::vector<Eigen::Vector3d>& points = distinct_.mesh.points;
    const Eigen::Vector3d along = (points[side.to] - points[side.from]).normalized();
    return along.cross(points[patches_.third_name(side)] - points[side.from]).cross(along).normalized();
  }

  /// How many triangles lie on each other all around a patch's rim, however its area is cut into triangles.
  [[nodiscard]] int count_layers(int patch) const {
    int fewest = static_cast<int>(given_.elements.size());
    for (const auto& [own, rim] : branches_[patch]) {
      int count = 0;
      for (const HalfEdge& side : rim) {
        if ((spoke_of(side) - spoke_of(own)).norm() < least_angle) count += distinct_.copies[side.triangle].count();
      }
      fewest = std::min(fewest, count);
    }
    return fewest;
  }

  /// How many more triangles go on from a patch's rim on one side than on the other. Two blocks on one side overlap.
  [[nodiscard]] int greatest_lean(int patch) const {
    int greatest = 0;
    for (const auto& [own, rim] : branches_[patch]) {
      const Eigen::Vector3d normal = across(distinct_.mesh, distinct_.mesh.elements[own.triangle]).normalized();
      int lean = 0;
      for (const HalfEdge& side : rim) {
        if (const double sine = normal.dot(spoke_of(side)); std::abs(sine) > least_angle)
          lean += (sine > 0 ? 1 : -1) * distinct_.copies[side.triangle].count();
      }
      greatest = std::max(greatest, std::abs(lean));
    }
    return greatest;
  }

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
  std::vector<Copies> all_copies_;  // strays too
  Pieces patches_;
  // For each patch.
  std::vector<std::vector<std::pair<HalfEdge, std::span<const HalfEdge>>>> branches_;  // its side, and all the edge's
  std::vector<bool> is_two_sided_;
};

}  // namespace

SiftedMesh without_repeats(ContextState& context, const TriangleMesh& mesh) {
  const Sifter sifter(context, mesh);
  const std::vector<bool> is_wall = sifter.find_walls();
  if (std::ranges::count(is_wall, true) == 0) return sifter.result();
  TriangleMesh rest{mesh.points, {}};
  for (std::size_t index = 0; index < is_wall.size(); ++index) {
    if (!is_wall[index]) rest.elements.push_back(mesh.elements[index]);
  }
  return Sifter(context, rest).result();
}

}  // namespace lacuna::detail::meshes
