#pragma once

#include "codegen/lower/strategy.hpp"
#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// Lowers the additions of one scatter (see ScatterStrategy) to sums in private tiles, which reach the tree later. The
/// CPU's tiles are described in snode/structure/scatter_plan.hpp, and a GPU's in gpu/shared_tiles.hpp.
class ScatterLowering {
 public:
  ScatterLowering(TaskBuilder& code, const ScatterStrategy& scatter) : code_(code), scatter_(scatter) {}
  virtual ~ScatterLowering() = default;

  /// Is called for each member of the scatter, in order.
  virtual void lower(const MemoryAccess& access, const Point& coordinates, const Values& components,
                     const Values& guards) = 0;
  /// Builds what follows each step of a GPU's block.
  virtual void end_step() {}

 protected:
  /// The scatter's base, counted from the node's origin, given the cell that one member adds to.
  [[nodiscard]] Point base_of(const MemoryAccess& member, Point cell) const {
    const Cell offset = scatter_.offset_of(member);
    const Cell& origin = code_.signature.node(member.resource()).origin;
    for (int axis = 0; axis < std::ssize(cell); ++axis) cell[axis] = cell[axis] - offset[axis] - origin[axis];
    return cell;
  }

  TaskBuilder& code_;
  const ScatterStrategy& scatter_;
};

}  // namespace lacuna::detail::passes
