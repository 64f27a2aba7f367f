// What an OpenVDB grid holds, found before a layout is chosen for it.
#pragma once

#include <openvdb/openvdb.h>

#include <cmath>
#include <vector>

#include <lacuna/snode/field.hpp>

#include "core/context_state.hpp"

namespace lacuna::detail {

using VdbUpper = openvdb::FloatTree::RootNodeType::ChildNodeType;
using VdbLower = VdbUpper::ChildNodeType;
using VdbLeaf = VdbLower::ChildNodeType;

/// Zeros are equal whatever their sign, which OpenVDB's files do not keep in inactive cells. So are NaNs.
inline bool same_value(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

inline bool across_surface(float value, float background) { return (value < 0) != (background < 0); }

/// A cube of cells with one value. It takes the place of a leaf, a lower node or an upper node.
struct Tile {
  openvdb::Coord origin;
  int side = 0;
  float value = 0;
  bool active = false;

  [[nodiscard]] std::int64_t cells() const { return std::int64_t{side} * side * side; }
};

/// It refers to the grid, which must outlive it.
struct GridSurvey {
  GridSurvey(ContextState& context, const openvdb::FloatGrid& grid);

  /// The constant that stands for an inactive value of the grid.
  [[nodiscard]] Inactive constant_for(float value) const {
    const bool interior = level_set ? across_surface(value, constants.background) : is_interior(value);
    return interior ? Inactive::interior : Inactive::background;
  }

  /// Whether that constant is the value itself.
  [[nodiscard]] bool keeps(float value) const { return same_value(value, constants.background) || is_interior(value); }

  [[nodiscard]] bool is_interior(float value) const {
    return constants.interior && same_value(value, *constants.interior);
  }

  bool level_set;
  FieldOptions<float> constants;
  /// In spatial order.
  std::vector<const VdbLeaf*> leaves;
  /// All but the inactive ones that hold the background.
  std::vector<Tile> tiles;
  /// Around the upper nodes and the tiles of their size.
  openvdb::CoordBBox extent;
};

}  // namespace lacuna::detail
