#include "runtime/trace/resources.hpp"

#include "core/fail.hpp"
#include "snode/gpu/residency.hpp"

namespace lacuna::detail {

std::string Resources::describe(int index) const {
  const Resource& resource = list[index];
  if (resource.field >= 0) return structure(index).describe_field(resource.field);
  if (resource.is_in_tree()) return structure(index).describe_node(resource.node);
  return resource.array ? resource.array->describe() : resource.log->describe();
}

void Resources::prepare_writes() const {
  for (const Resource& resource : list) {
    if (!resource.array || !resource.written) continue;
    (void)resource.array->mutable_data();
    if (!resource.array->is_borrowed()) continue;
    for (const Resource& other : list) {
      if (!other.array || other.array == resource.array || !other.array->overlaps(*resource.array)) continue;
      fail("a kernel writes {} and also uses {}, which borrows the same memory; use one array for both",
           resource.array->describe(), other.array->describe());
    }
  }
}

void Resources::remove(int index, Removal removal, std::span<Cell> cells) const {
  const TreeAccess access(tree(index), Use::write, TreeAccess::host_only);
  const int owner = structure(index).owner_of(list[index].node);
  const Cell origin = node(index).origin;
  for (Cell& cell : cells) {
    for (int axis = 0; axis < max_axes; ++axis) cell[axis] = axis < list[index].axes ? cell[axis] - origin[axis] : 0;
  }
  if (removal != Removal::whole_list)
    return tree(index).deactivate(owner, cells,
                                  removal == Removal::to_interior ? Inactive::interior : Inactive::background);
  for (const Cell& cell : cells) tree(index).clear_list(owner, cell);
}

}  // namespace lacuna::detail
