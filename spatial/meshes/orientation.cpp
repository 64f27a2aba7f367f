#include "spatial/meshes/orientation.hpp"

#include <map>

#include <lacuna/tape/blocks.hpp>

#include "spatial/meshes/nesting.hpp"
#include "spatial/meshes/repeats.hpp"
#include "spatial/meshes/sheets.hpp"

namespace lacuna::detail::meshes {
namespace {

/// Whether nearly all that can be seen of the mesh is seen from behind.
bool is_inside_out(const Pieces& pieces, const std::vector<Escapes>& escapes) {
  constexpr double clear_majority = 8;  // to one
  double excess = 0;
  for (std::size_t index = 0; index < escapes.size(); ++index) {
    const Escapes& seen = escapes[index];
    if (seen.is_hidden() || seen.back == seen.front) continue;
    excess += pieces.list[index].area * (seen.back > seen.front ? 1 : -clear_majority);
  }
  return excess > 0;
}

/// A piece whose own evidence is weak also asks its shape, and one that is hidden follows the rest of the mesh.
LoosePieces turn_loose_pieces(Pieces& pieces, const Shells& shells, const std::vector<Escapes>& escapes) {
  const bool is_all_inside_out = is_inside_out(pieces, escapes);
  LoosePieces loose;
  for (std::size_t index = 0; index < pieces.list.size(); ++index) {
    if (!shells.is_loose[index]) continue;
    Piece& piece = pieces.list[index];
    const Escapes& seen = escapes[index];
    for (const int triangle : piece.triangles) loose.as_given.push_back(pieces.triangle(triangle));
    const bool is_likely_reversed = seen.back > seen.front && (is_all_inside_out || !piece.faces_out);
    piece.is_reversed = seen.is_hidden() ? is_all_inside_out : seen.is_clearly_from_behind() || is_likely_reversed;
    for (const int triangle : piece.triangles) loose.turned.push_back(pieces.triangle(triangle));
  }
  return loose;
}

/// What becomes of a piece.
struct Fate {
  int layer = 0;
  bool is_dropped = false;
  bool is_wall = false;
  bool may_be_cavity = false;
  int weight = 1;
};

std::vector<Fate> turn_pieces(Context& context, const TriangleMesh& mesh, Pieces& pieces) {
  const bool are_closed = std::ranges::all_of(pieces.list, &Piece::is_closed);
  const std::vector<Escapes> escapes = are_closed ? std::vector<Escapes>() : count_escapes(context, mesh, pieces);
  const Shells shells(mesh, pieces, escapes);
  const Nesting nesting = find_nesting(context, shells, pieces, turn_loose_pieces(pieces, shells, escapes));

  std::vector<Fate> fates(pieces.list.size(), {.layer = nesting.layer_of_loose});
  for (std::size_t index = 0; const Shell& shell : shells.list) {
    const Nesting::Role& role = nesting.roles[index++];
    if (shell.is_back && role.is_repeat) continue;
    Piece& piece = pieces.list[shell.piece];
    piece.is_reversed = (shell.faces_out != shell.is_back) == role.is_cavity;
    fates[shell.piece] = {role.layer, role.is_repeat, shell.volume > hairline * piece.area, role.is_cavity,
                          role.weight};
  }
  std::vector<int> sealed;
  for (int index = 0; index < std::ssize(fates); ++index) {
    if (shells.is_loose[index] && escapes[index].front + escapes[index].back == 0 && !pieces.list[index].has_free_edge)
      sealed.push_back(index);
  }
  const std::vector<bool> is_surplus = pieces.find_surplus(std::move(sealed));
  for (std::size_t index = 0; index < fates.size(); ++index) {
    if (!shells.is_loose[index] || !escapes[index].is_hidden()) continue;
    fates[index].is_dropped = is_surplus[index];
    fates[index].is_wall = fates[index].may_be_cavity = !is_surplus[index];
  }
  return fates;
}

/// For a mesh with no sheets.
OrientedMesh oriented_body(Context& context, const TriangleMesh& mesh, Pieces pieces) {
  std::vector<Fate> fates;
  no_grad([&] { fates = turn_pieces(context, mesh, pieces); });
  const bool may_have_cavity = std::ranges::any_of(fates, &Fate::may_be_cavity);
  OrientedMesh result{{mesh.points, {}}, {}, {}, {}};
  std::map<int, std::vector<Eigen::Vector3i>> layers;
  for (int index = 0; index < std::ssize(mesh.elements); ++index) {
    const Fate& fate = fates[pieces.piece_of(index)];
    if (fate.is_dropped) continue;
    std::vector<Eigen::Vector3i>& layer = layers[fate.layer];
    layer.insert(layer.end(), fate.weight, result.body.elements.emplace_back(pieces.triangle(index)));
    if (may_have_cavity) result.is_wall.push_back(fate.is_wall);
  }
  if (layers.size() == 1 && layers.begin()->second.size() == result.body.elements.size()) return result;
  for (auto& [number, triangles] : layers) result.layers.push_back(std::move(triangles));
  return result;
}

/// For a mesh with no strays.
OrientedMesh oriented_pieces(Context& context, const TriangleMesh& mesh, Pieces pieces) {
  std::vector<bool> is_sheet;
  no_grad([&] { is_sheet = find_sheets(context, mesh, pieces); });
  if (std::ranges::count(is_sheet, true) == 0) return oriented_body(context, mesh, std::move(pieces));

  TriangleMesh body{mesh.points, {}};
  std::vector<bool> is_two_sided;
  std::vector<Eigen::Vector3i> sheets;
  for (int index = 0; index < std::ssize(mesh.elements); ++index) {
    const int piece = pieces.piece_of(index);
    (is_sheet[piece] ? sheets : body.elements).push_back(mesh.elements[index]);
    if (!is_sheet[piece]) is_two_sided.push_back(pieces.list[piece].is_two_sided);
  }
  OrientedMesh result = oriented_body(context, body, Pieces(*Internals::of(context), body, is_two_sided));
  result.sheets = std::move(sheets);
  return result;
}

}  // namespace

OrientedMesh oriented(Context& context, const TriangleMesh& mesh) {
  ContextState& state = *Internals::of(context);
  if (Pieces pieces(state, mesh); !pieces.may_have_repeats()) return oriented_pieces(context, mesh, std::move(pieces));
  const SiftedMesh sifted = without_repeats(state, mesh);
  return oriented_pieces(context, sifted.mesh, Pieces(state, sifted.mesh, sifted.is_two_sided));
}

}  // namespace lacuna::detail::meshes
