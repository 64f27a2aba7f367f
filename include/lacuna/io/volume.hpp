#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <lacuna/io/volume_transform.hpp>
#include <lacuna/snode/tree.hpp>

namespace lacuna {

namespace detail {
struct MetadataState;
}

/// What a volume's values mean. OpenVDB calls this the grid's class.
enum class VolumeKind {
  unknown,
  level_set,  ///< A signed distance near a surface, negative inside.
  fog,        ///< A density.
  staggered,  ///< Vectors whose components lie on the faces of the cells.
};

/// The named values that a file attached to a grid. They are carried from `read_vdb` to `write_vdb` unchanged.
class VolumeMetadata {
 private:
  friend detail::Internals;
  std::shared_ptr<const detail::MetadataState> state_;
};

/// All that a file says about a grid, apart from its cells.
struct VolumeHeader {
  std::string name{};
  VolumeKind kind = VolumeKind::unknown;
  VolumeTransform transform{};
  VolumeMetadata metadata{};
};

/// A grid in a tree of its own. Cells have the coordinates that they have in the file.
template <Element T>
struct Volume {
  Tree<3> tree{};
  /// The bitmasked node that holds `values`.
  Node<3> cells{};
  Field<T, 3> values{};
  VolumeHeader header{};
  /// The smallest box around the cells that were active in the file.
  Box<3> bounds{};
  /// A field has two constants, and a file may have any value in an inactive cell. This many cells had a third. They
  /// read as the background or, on the inside of a level set, as the interior.
  std::int64_t lost_inactive_values = 0;
};

}  // namespace lacuna
