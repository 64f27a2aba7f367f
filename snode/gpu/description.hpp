#pragma once

#include <deque>

#include "core/gpu/buffer.hpp"
#include "snode/gpu/views.hpp"

namespace lacuna::detail {

/// All that never changes about a tree, in the GPU's memory.
class Description {
 public:
  /// `pools` is where the views of the pools will be. Throws MemoryError.
  Description(const ContextState& context, const Structure& structure, const PoolView* pools);

  /// Planes on the GPU, and what the host needs to know of them.
  struct Planes {
    std::span<const PlaneView> views;
    std::int64_t widest = 1;  ///< the most cells that any plane has for each cell or block
    std::int64_t bytes = 0;   ///< of all the planes, for each cell or block
  };

  [[nodiscard]] const NodeView* node(int index) const { return nodes_.data() + index; }
  /// As NodeView::planes and PoolView::planes.
  [[nodiscard]] const Planes& planes_of_node(int index) const { return node_planes_[index]; }
  [[nodiscard]] const Planes& planes_of_pool(int index) const { return pool_planes_[index]; }
  /// The planes of all the field's members. `index` is the first member.
  [[nodiscard]] const Planes& planes_of_field(int index) const { return field_planes_[index]; }
  [[nodiscard]] const std::byte* background(int field) const { return backgrounds_[field]; }
  [[nodiscard]] std::int64_t bytes_held() const;

 private:
  template <class T>
  std::span<const T> keep(const std::vector<T>& values);
  Planes keep_planes(const std::vector<PlaneView>& planes);
  void add_planes(int node, std::int64_t cells, std::vector<PlaneView>& planes) const;
  NodeView view_of(int node);

  const ContextState& context_;
  const Structure& structure_;
  const PoolView* pools_;
  GpuBuffer<NodeView> nodes_;
  std::deque<GpuBuffer<std::byte>> kept_;
  std::vector<Planes> node_planes_;
  std::vector<Planes> pool_planes_;
  std::vector<Planes> field_planes_;
  std::vector<const std::byte*> backgrounds_;
};

}  // namespace lacuna::detail
