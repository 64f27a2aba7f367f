// Block lists on the GPU, and everything else that depends on the order of a node's active cells.
#pragma once

#include <map>

#include "core/gpu/buffer.hpp"
#include "snode/gpu/list_routines.hpp"

namespace lacuna::detail {

class GpuTree;

/// The GPU's counterpart of BlockLists. Building a list may throw MemoryError.
class LACUNA_EXPORT GpuLists {
 public:
  explicit GpuLists(GpuTree& tree) : tree_(tree) {}

  [[nodiscard]] const GpuBuffer<Container>& containers(int node) { return current_list(node).containers; }
  [[nodiscard]] const ContainerNumber* neighbors(int node, const Cell& step);
  /// The node's containers, cut into pieces of at most `cells`.
  [[nodiscard]] Pieces pieces(int node, int cells);

  /// The next call that asks for a list frees them all.
  void make_stale() { are_stale_ = true; }
  [[nodiscard]] std::int64_t bytes_held() const;

 private:
  struct List {
    GpuBuffer<Container> containers;
    std::map<Cell, GpuBuffer<ContainerNumber>> neighbors;
  };

  List& current_list(int node);
  List& list(int node);
  [[nodiscard]] GpuBuffer<Container> build_containers(int node);

  GpuTree& tree_;
  std::map<int, List> lists_;
  bool are_stale_ = false;
};

/// The mask of each of the node's containers, starting on a word of its own, and then a word of zeros.
[[nodiscard]] GpuBuffer<std::uint64_t> copy_masks(GpuTree& tree, int node);

/// Which of a node's cells are active now, and in what order. It is valid until the topology changes.
class ActiveOrder {
 public:
  /// Waits, and throws the fault of an earlier kernel.
  ActiveOrder(GpuTree& tree, int node);

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// Writes each cell's position in the order to a field of ints on the node.
  void number(int field) const;
  /// Writes the user's coordinates of the cells to memory of the host.
  void download(int* coordinates) const;

 private:
  GpuTree& tree_;
  GpuBuffer<std::uint64_t> masks_;
  GpuBuffer<std::int64_t> offsets_;
  Census census_;
  std::int64_t count_ = 0;
};

/// The same as ActiveOrder's count, but a dense node, which can be vast, is counted without visiting its cells.
[[nodiscard]] std::int64_t count_active(GpuTree& tree, int node);

}  // namespace lacuna::detail
