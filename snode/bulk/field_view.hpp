#pragma once

#include "core/tracing.hpp"
#include "snode/bulk/parts.hpp"
#include "snode/bulk/planes.hpp"

namespace lacuna::detail {

/// What the bulk operations need to know of a field.
struct FieldView {
  /// Throws UsageError, naming the operation, inside a kernel and for a field that has no storage.
  FieldView(const FieldHandle& field, std::string_view operation)
      : tree(host_tree(field, operation)),
        node(tree.structure().fields[field.index].node),
        info(tree.node(node)),
        planes(planes_of_field(tree.structure(), field.index)) {}

  /// Calls `visit(parent cell, container, cells of the region in it)` for each container that the region meets inside
  /// the layout, active or not. The region counts from the node's origin.
  template <class Visit>
  void for_each_container(const Region& region, Visit visit) const {
    const Region inside = region & Region::of(info);
    if (inside.empty()) return;
    inside.tiles(info.extents).for_each([&](const Point& parent_cell) {
      const Region container = Region::tile(parent_cell, info.extents);
      visit(parent_cell, container, inside & container);
    });
  }

  TreeStorage& tree;
  int node;
  const NodeInfo& info;
  std::vector<Plane> planes;

 private:
  static TreeStorage& host_tree(const FieldHandle& field, std::string_view operation) {
    require_host(operation);
    return *field.tree();
  }
};

}  // namespace lacuna::detail
