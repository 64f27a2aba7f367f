#include "spatial/meshes/sheets.hpp"

#include <lacuna/runtime/launch/kernel.hpp>

#include "spatial/meshes/closest_point.hpp"

namespace lacuna::detail::meshes {
namespace {

/// The cosine of the largest angle between a triangle of a sheet and the sheet as a whole.
constexpr double least_flatness = 0.5;
/// A sheet has other pieces beside less than this share of its rim. A wall of an open tube has them beside half.
constexpr double most_joined_share = 0.3;

/// How wide a crack beside the piece may be, or 0 if the piece is not flat enough to be a sheet.
double widest_crack(const TriangleMesh& mesh, const Pieces& pieces, const Piece& piece) {
  if (piece.is_closed || !piece.has_free_edge) return 0;
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  for (const int index : piece.triangles) sum += across(mesh, pieces.triangle(index));
  const auto is_level = [&](int index) {
    const Eigen::Vector3d own = across(mesh, pieces.triangle(index));
    return own.dot(sum) >= least_flatness * own.norm() * sum.norm();
  };
  if (sum.isZero(0) || !std::ranges::all_of(piece.triangles, is_level)) return 0;
  return std::max(std::sqrt(sum.norm() / 2) / 4, 1.0);
}

/// The edges at which the pieces that are not closed end.
struct Rims {
  Rims(const TriangleMesh& mesh, const Pieces& pieces) {
    for (const std::vector<HalfEdge>& sides : pieces.rims()) {
      for (const HalfEdge& side : sides) {
        if (pieces.list[pieces.piece_of(side.triangle)].is_closed) continue;
        const Eigen::Vector3d along = mesh.points[side.to] - mesh.points[side.from];
        edges.emplace_back(side.from, side.to, side.to);
        inward.push_back(across(mesh, mesh.elements[side.triangle]).cross(along).normalized());
        owners.push_back(pieces.piece_of(side.triangle));
      }
    }
  }

  std::vector<Eigen::Vector3i> edges;   // as triangles with no area
  std::vector<Eigen::Vector3d> inward;  // from the edge into its triangle
  std::vector<int> owners;
};

/// For each edge, whether another piece goes on from it. One that lies over its own, like a page of a book, does not.
std::vector<bool> find_joined(Context& context, const TriangleMesh& mesh, const Rims& rims,
                              const std::vector<double>& widest_cracks) {
  constexpr double parallel_from = 0.9;
  const SearchedMesh<double> search(context, {context, mesh.points}, {context, rims.edges});
  const Array<Eigen::Vector3d> inward(context, rims.inward);
  const Array<int> owners(context, rims.owners);
  const Array<double> reaches(context, widest_cracks);
  const Array<bool> flags(context, owners.size());
  const auto look_around = [&](Int edge) {
    const Triangle<double> ends = search.triangle(edge);
    const Vector<double, 3> middle = 0.5 * (ends.col(0) + ends.col(1));
    const Double squared_reach = reaches[owners[edge]] * reaches[owners[edge]];
    Bool is_joined = false;
    const auto is_near = [&](const Bounds<double>& box, const Int&) {
      const Double least = squared_distance(middle, box);
      return Bvh<double>::Verdict{!is_joined && least < squared_reach, least};
    };
    search.tree().search(is_near, [&](const Int& leaf) {
      const Int other = search.tree().primitive(leaf);
      const Bool goes_on = owners[other] != owners[edge] && dot<double>(inward[other], inward[edge]) < parallel_from;
      const Double squared_gap = project_on_edge(middle, search.face(leaf).corners, 0).squared_distance;
      is_joined = is_joined || (goes_on && squared_gap < squared_reach);
    });
    flags[edge] = is_joined;
  };
  kernel(context, "(mesh rims)", [&] { for_each(flags, look_around); })();
  return flags.to_vector();
}

}  // namespace

std::vector<bool> find_sheets(Context& context, const TriangleMesh& mesh, const Pieces& pieces) {
  std::vector<bool> is_sheet(pieces.list.size());
  std::vector<double> widest_cracks;
  widest_cracks.reserve(pieces.list.size());
  for (const Piece& piece : pieces.list) widest_cracks.push_back(widest_crack(mesh, pieces, piece));
  if (std::ranges::none_of(widest_cracks, [](double width) { return width > 0; })) return is_sheet;

  const Rims rims(mesh, pieces);
  const std::vector<bool> is_joined = find_joined(context, mesh, rims, widest_cracks);
  std::vector<double> excess(pieces.list.size());  // of the joined length over the most that a sheet has
  for (std::size_t edge = 0; edge < rims.edges.size(); ++edge) {
    const double length = (mesh.points[rims.edges[edge][1]] - mesh.points[rims.edges[edge][0]]).norm();
    excess[rims.owners[edge]] += length * ((is_joined[edge] ? 1 : 0) - most_joined_share);
  }
  for (std::size_t index = 0; index < is_sheet.size(); ++index)
    is_sheet[index] = widest_cracks[index] > 0 && excess[index] < 0;
  return is_sheet;
}

}  // namespace lacuna::detail::meshes
