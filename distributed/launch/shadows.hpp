// The host's access to the fields in which derived kernels take notes (Bindings::shadow).
#pragma once

#include "runtime/trace/resources.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail::distributed {

class Shadow {
 public:
  Shadow(const Resources& resources, int resource)
      : tree_(resources.tree(resource)), node_(resources[resource].node), field_(resources[resource].field) {}

  /// Calls `visit(container, its values)`.
  template <class Visit>
  void for_each_container(const Visit& visit) const {
    for (const Container& container : tree_.lists().containers(node_))
      visit(container, tree_.values(field_, 0, first_place(node(), container.number)));
  }

  [[nodiscard]] const NodeInfo& node() const { return tree_.node(node_); }

  // These three are for a field of bytes.
  void mark(const Cell& cell) const { *tree_.values(field_, 0, tree_.activate(node_, cell)) = std::byte{1}; }
  [[nodiscard]] bool is_marked(const Cell& cell) const {
    return *tree_.values(field_, 0, tree_.find(node_, cell)) != std::byte{};
  }
  template <class Visit>
  void for_each_marked(const Visit& visit) const {
    for_each_container([&](const Container& container, const std::byte* marks) {
      for (std::int64_t index = 0; index < node().container_cells; ++index) {
        if (marks[index] != std::byte{}) visit(cell_of(node(), container, index));
      }
    });
  }

 private:
  TreeStorage& tree_;
  int node_;
  int field_;
};

}  // namespace lacuna::detail::distributed
