// Sets of cells on the GPU. The names mean what they mean in cell_set.hpp, morphology.hpp and node_cells.hpp, so each
// bulk operation is written once for both devices. Making a set waits for the GPU once, to learn the set's size.
#pragma once

#include "snode/gpu/gpu_tree.hpp"
#include "snode/gpu/set_routines.hpp"

namespace lacuna::detail {

/// A set of cells that never changes. Making a set may throw MemoryError.
class GpuCellSet {
 public:
  /// The cells that `launch(result)` adds. If they need more bricks than `guess`, `launch` is called again.
  GpuCellSet(const ContextState& context, const BrickShape& shape, std::int64_t guess,
             const std::function<void(const SetView&)>& launch);

  [[nodiscard]] const ContextState& context() const { return *context_; }
  [[nodiscard]] const BrickShape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t bricks() const { return view_.size; }
  [[nodiscard]] bool empty() const { return bricks() == 0; }
  [[nodiscard]] const SetView& view() const { return view_; }

  [[nodiscard]] GpuCellSet operator-(const GpuCellSet& other) const;

 private:
  const ContextState* context_;
  BrickShape shape_;
  GpuBuffer<Brick> bricks_;
  GpuBuffer<std::uint32_t> table_;
  SetView view_{};
};

[[nodiscard]] GpuCellSet dilated(const GpuCellSet& cells, Neighbors neighbors, const Region& bounds);
[[nodiscard]] GpuCellSet rim_of(const GpuCellSet& cells, Neighbors neighbors);
[[nodiscard]] GpuCellSet coarsened(const GpuCellSet& cells, const Coarsening& coarsening);

[[nodiscard]] GpuCellSet active_set(GpuTree& tree, int node, const Point& offset = {});
[[nodiscard]] GpuCellSet cells_passing(GpuTree& tree, int field, ValueTest test);
void require_inside(const GpuTree& tree, int node, const GpuCellSet& cells, std::string_view operation);
void activate(GpuTree& tree, int node, const GpuCellSet& cells);
void deactivate(GpuTree& tree, int node, const GpuCellSet& cells, Inactive fill);

}  // namespace lacuna::detail
