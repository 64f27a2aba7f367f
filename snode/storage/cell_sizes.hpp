// The side of a level set's cells, which goes with the field's values to copies and to files.
#pragma once

#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// What every layout makes of its tree. The sizes play no part in storage, and threads may use them at once.
class TreeWithCellSizes final : public TreeStorage {
 public:
  using TreeStorage::TreeStorage;

  std::vector<std::atomic<double>> cell_sizes = std::vector<std::atomic<double>>(structure().fields.size());
};

/// It is 0 if nothing has given the field one, and NaN if a file has said that its cells are not cubes.
[[nodiscard]] inline double cell_size_of(const TreeStorage& tree, int field) {
  return static_cast<const TreeWithCellSizes&>(tree).cell_sizes[field];
}

/// A size of 0 changes nothing.
inline void set_cell_size(TreeStorage& tree, int field, double size) {
  if (size != 0) static_cast<TreeWithCellSizes&>(tree).cell_sizes[field] = size;
}

[[nodiscard]] inline double cell_size_of(const FieldHandle& field) { return cell_size_of(*field.tree(), field.index); }
inline void set_cell_size(const FieldHandle& field, double size) { set_cell_size(*field.tree(), field.index, size); }

}  // namespace lacuna::detail
