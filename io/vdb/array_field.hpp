// An array reaches OpenVDB by way of a field.
#pragma once

#include <lacuna/core/array_handle.hpp>
#include <lacuna/io/volume.hpp>

namespace lacuna::detail {

/// A copy of an array with three axes, in a tree of its own. Element (i, j, k) is the active cell (i, j, k).
struct ArrayField {
  /// The background is 0 or, for a level set, the largest distance in the array.
  ArrayField(const ArrayHandle& array, VolumeKind kind);

  FieldHandle field;
  TreeHandle tree;
};

}  // namespace lacuna::detail
