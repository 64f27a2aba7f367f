#include "spatial/meshes/pieces.hpp"

#include <Eigen/Geometry>

#include <map>

namespace lacuna::detail::meshes {

Pieces::Pieces(ContextState& context, const TriangleMesh& mesh, const std::vector<bool>& is_two_sided)
    : mesh_(mesh),
      names_(weld(context, mesh.points)),
      piece_of_(mesh.elements.size(), -1),
      is_turned_(mesh.elements.size()) {
  std::vector<Links> links(mesh.elements.size());
  for_each_edge(half_edges(mesh.elements, names_), names_, [&](std::span<const HalfEdge> sides, std::size_t) {
    may_have_repeats_ |= sides.size() > 2 || (sides.size() == 2 && third_name(sides[0]) == third_name(sides[1]));
    sides.size() == 2 ? join(sides[0], sides[1], links) : join_in_pairs(sides, links);
  });
  for (int seed = 0; seed < std::ssize(links); ++seed) {
    if (piece_of_[seed] < 0) flood(seed, links);
  }
  for (const std::vector<HalfEdge>& rim : rims_) {
    std::map<int, int> balances;
    for (const HalfEdge& side : rim) balances[piece_of_[side.triangle]] += direction(side);
    for (const auto& [piece, balance] : balances) {
      list[piece].is_closed &= balance == 0;
      list[piece].has_free_edge |= rim.size() == 1;
    }
  }
  for (Piece& piece : list) {
    follow_majority(piece);
    piece.is_two_sided = !is_two_sided.empty() && is_two_sided[piece.triangles[0]];
  }
}

int Pieces::third_name(const HalfEdge& side) const {
  const Eigen::Vector3i& corners = mesh_.elements[side.triangle];
  return names_[corners[0] ^ corners[1] ^ corners[2] ^ side.from ^ side.to];
}

void Pieces::join(const HalfEdge& one, const HalfEdge& other, std::vector<Links>& links) const {
  const bool disagree = names_[one.from] == names_[other.from];
  for (const auto& [own, next] : {std::pair(one.triangle, other.triangle), {other.triangle, one.triangle}})
    links[own].to[links[own].count++] = {next, disagree};
}

void Pieces::join_in_pairs(std::span<const HalfEdge> sides, std::vector<Links>& links) {
  if (sides.size() == 1) return rims_.push_back({sides[0]});
  const auto join_groups = [&](std::span<const HalfEdge> given, const auto& group_of) {
    std::map<std::pair<int, int>, std::vector<HalfEdge>> groups;
    for (const HalfEdge& side : given) groups[group_of(side)].push_back(side);
    std::vector<HalfEdge> left;
    for (const auto& [key, group] : groups) {
      if (group.size() == 2) {
        join(group[0], group[1], links);
      } else {
        left.insert(left.end(), group.begin(), group.end());
      }
    }
    std::ranges::sort(left, {}, &HalfEdge::triangle);
    return left;
  };
  const auto indices = [](const HalfEdge& side) { return std::minmax({side.from, side.to}); };
  std::map<std::pair<int, int>, int> copies;  // of each triangle so far, by its first and third corners
  const auto copy = [&](const HalfEdge& side) { return std::pair(copies[{names_[side.from], third_name(side)}]++, 0); };
  std::vector<HalfEdge> rim = join_groups(join_groups(sides, indices), copy);
  if (!rim.empty()) rims_.push_back(std::move(rim));
}

void Pieces::flood(int seed, const std::vector<Links>& links) {
  piece_of_[seed] = static_cast<int>(list.size());
  Piece& piece = list.emplace_back(Piece{.triangles = {seed}});
  for (std::size_t next = 0; next < piece.triangles.size(); ++next) {
    const int own = piece.triangles[next];
    for (const auto& [other, disagrees] : std::span(links[own].to).first(links[own].count)) {
      if (piece_of_[other] >= 0) continue;
      piece_of_[other] = piece_of_[seed];
      is_turned_[other] = is_turned_[own] != disagrees;
      piece.triangles.push_back(other);
    }
  }
}

void Pieces::follow_majority(Piece& piece) {
  constexpr double clear_majority = 2;  // to one
  const Eigen::Vector3d origin = mesh_.points[mesh_.elements[piece.triangles[0]][0]];
  double kept_area = 0;
  double turned_area = 0;
  double volume = 0;
  for (const int index : piece.triangles) {
    const Eigen::Vector3i corners = triangle(index);
    const Eigen::Vector3d normal = across(mesh_, corners);
    (is_turned_[index] ? turned_area : kept_area) += normal.norm();
    volume += normal.dot(mesh_.points[corners[0]] - origin);
  }
  const bool is_clear = std::max(kept_area, turned_area) > clear_majority * std::min(kept_area, turned_area);
  const bool turns = is_clear || !piece.is_closed ? turned_area > kept_area : volume < 0;
  for (const int index : piece.triangles) is_turned_[index] = is_turned_[index] != turns;
  piece.area = (kept_area + turned_area) / 2;
  piece.faces_out = (turns ? -volume : volume) >= 0;
}

Eigen::Vector3i Pieces::triangle(int index) const {
  const Eigen::Vector3i& corners = mesh_.elements[index];
  return is_turned_[index] != list[piece_of_[index]].is_reversed ? corners.reverse().eval() : corners;
}

Eigen::Vector2i Pieces::ends_of(const HalfEdge& side) const {
  const bool is_turned = is_turned_[side.triangle] != list[piece_of_[side.triangle]].is_reversed;
  return is_turned ? Eigen::Vector2i(side.to, side.from) : Eigen::Vector2i(side.from, side.to);
}

int Pieces::direction(const HalfEdge& side) const {
  const Eigen::Vector2i ends = ends_of(side);
  return names_[ends[0]] < names_[ends[1]] ? 1 : -1;
}

std::vector<bool> Pieces::find_surplus(std::vector<int> candidates) const {
  std::vector<int> balances(rims_.size());
  std::vector<std::map<std::size_t, int>> shares(list.size());  // of each piece in the balances
  for (std::size_t rim = 0; rim < rims_.size(); ++rim) {
    for (const HalfEdge& side : rims_[rim]) {
      balances[rim] += direction(side);
      shares[piece_of_[side.triangle]][rim] += direction(side);
    }
  }
  const auto is_whole_balance = [&](const auto& share) { return balances[share.first] == share.second; };
  const auto is_unbalanced = [&](const auto& share) { return balances[share.first] != 0; };
  std::vector<bool> is_surplus(list.size());
  std::ranges::sort(candidates, {}, [&](int piece) { return std::pair(list[piece].area, piece); });
  for (const int piece : candidates) {
    if (!std::ranges::all_of(shares[piece], is_whole_balance)) continue;
    is_surplus[piece] = std::ranges::any_of(shares[piece], is_unbalanced);
    for (const auto& [rim, share] : shares[piece]) balances[rim] = 0;
  }
  for (const int piece : candidates) {
    if (std::ranges::any_of(shares[piece], is_unbalanced)) is_surplus[piece] = true;
  }
  return is_surplus;
}

}  // namespace lacuna::detail::meshes
