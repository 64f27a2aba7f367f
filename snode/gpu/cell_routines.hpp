// The arguments of the routines in cell_routines.cu.
#pragma once

#include "snode/gpu/list_routines.hpp"

namespace lacuna::detail {

/// Some cells of a node: either a list on the GPU, in the user's coordinates, or a box that counts from the origin.
struct ChosenCells {
  std::int64_t count = 0;
  const std::byte* list = nullptr;
  std::int64_t stride = 0;
  Region box{};

  static ChosenCells of(const Region& box) { return {.count = box.empty() ? 0 : box.volume(), .box = box}; }
  static ChosenCells of(const Cell& cell) { return of(Region::of(cell)); }
};

/// Reads or writes a whole element for each cell. Writing to no planes only activates.
struct AccessCells {
  const NodeView* node;
  ChosenCells cells;
  std::span<const PlaneView> planes;
  std::byte* elements;
  int element_bytes;
};

/// The node is not dense.
struct TestCell {
  const NodeView* node;
  Cell cell;
  bool* is_active;
};

struct DeactivateCells {
  Teams teams;
  const NodeView* node;
  ChosenCells cells;
  Inactive fill;
};

struct ClearLists {
  Teams teams;
  const NodeView* node;
  const NodeView* top;  ///< as Structure::top_of_list
  ChosenCells cells;
};

/// Writes `element` to each active cell of the pieces, plane by plane.
struct FillField {
  Teams teams;
  Pieces pieces;
  std::span<const PlaneView> planes;
  const std::byte* element;
};

/// Gives each active cell `p` of the pieces the source's value at `p + offset`.
struct CopyField {
  Teams teams;
  Pieces pieces;
  std::span<const PlaneView> planes;
  const NodeView* source;
  std::span<const PlaneView> source_planes;
  Point offset;
  bool containers_match;  ///< each container coincides with one of the source's, or lies outside the source
};

/// A team for each active cell of a node, which is known by its container of `child`. `differences` says which of the
/// constants cannot stand for all that the cell holds.
struct PruneCells {
  Teams teams;
  const NodeView* child;
  const Container* containers;
  std::uint32_t* differences;
};

}  // namespace lacuna::detail
