#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "snode/gpu/cell_routines.hpp"
#include "snode/gpu/gpu_lists.hpp"
#include "snode/gpu/gpu_pool.hpp"
#include "snode/gpu/residency.hpp"

namespace lacuna::detail {

/// A tree on the GPU, with the same chunks, planes, block numbers and hash entries as on the host. Every address here
/// is one on the GPU, and holds until the next call that changes the tree. Callers hold a Gpu::Lock.
///
/// For a launch, call `bring_to_gpu`, then `make_headroom` if the launch may activate cells, then ask for the addresses
/// and launch. After `make_headroom`, end with `settle`.
class LACUNA_EXPORT GpuTree {
 public:
  /// What a launch that ran out of blocks would have needed.
  struct Shortfall {
    std::int64_t bytes;  ///< to give to Tree::reserve
    bool has_grown;      ///< whether there is now more room than the launch had
  };

  /// An empty tree. Throws MemoryError.
  explicit GpuTree(TreeStorage& host);

  /// Makes the GPU's copy current. If it `will_change`, the host's is dropped. Throws MemoryError.
  void bring_to_gpu(bool will_change) { residency_.bring_to_gpu(will_change ? Use::write : Use::read); }

  /// Gives the pools at and above the node room for new blocks: enough for `most_cells` activations, or else a generous
  /// share of the memory. If memory is short the pools get less, and nothing is thrown.
  void make_headroom(int node, std::int64_t most_cells);
  /// Whether that many activations are sure to fit.
  [[nodiscard]] bool has_room_for(int node, std::int64_t cells) const;
  /// Waits, and takes note of what was activated. A pool that ran out grows. The block lists become stale if the
  /// topology changed, but what `containers` and `neighbors` gave stays valid until one of them is next called.
  [[nodiscard]] std::optional<Shortfall> settle();

  /// The address of each chunk of a pool.
  [[nodiscard]] std::byte* const* chunk_table(int pool) const { return pools_[pool].view().chunks; }
  [[nodiscard]] HashTable::View hash_view(int node) const { return pools_[this->node(node).child_pool].view().table; }
  /// What the functions of activation.cuh take, for a pointer or hash node.
  [[nodiscard]] void* allocator(int node) const { return pool_views_.data() + this->node(node).child_pool; }
  /// A byte that code sets to 1 when it activates a bitmasked cell that has children.
  [[nodiscard]] void* topology_changed() const {
    return reinterpret_cast<std::byte*>(tallies_.data()) + offsetof(PoolTally, changed);
  }
  /// A field's background, as FieldInfo::constant has it.
  [[nodiscard]] const std::byte* background(int field) const { return description_.background(field); }

  /// Like the functions of BlockLists, and in the same order.
  [[nodiscard]] const GpuBuffer<Container>& containers(int node) { return lists_.containers(node); }
  [[nodiscard]] const ContainerNumber* neighbors(int node, const Cell& step) { return lists_.neighbors(node, step); }
  /// The mask of each of a bitmasked node's containers, starting on a word of its own.
  [[nodiscard]] GpuBuffer<std::uint64_t> snapshot_masks(int node) { return copy_masks(*this, node); }

  /// Like TreeStorage's functions of the same names, applied to each of `count` cells. Each is a Cell in the user's
  /// coordinates, inside the layout. The cells lie `stride` bytes apart and may repeat.
  void deactivate(int node, const std::byte* cells, std::int64_t stride, std::int64_t count, Inactive fill);
  void clear_lists(int node, const std::byte* cells, std::int64_t stride, std::int64_t count);

  /// Like the functions of Tree. Neither needs `bring_to_gpu`, and `clear` does not wait. Clearing to the interior
  /// throws UsageError if the layout has a hash node.
  void clear(Inactive fill = Inactive::background);
  void reserve(std::int64_t bytes);
  /// The memory of the GPU's copy.
  [[nodiscard]] std::int64_t bytes_held() const;

  // The rest is for the operations of this folder.

  /// Calls `launch`, which activates cells and can be repeated, until no pool runs out. Throws MemoryError.
  void activating(const std::function<void()>& launch);
  /// Calls `launch`, which deactivates cells of the node, and then deals with the blocks that it released.
  void removing(int node, const std::function<void()>& launch);

  [[nodiscard]] ContextState& context() const { return context_; }
  [[nodiscard]] Gpu& gpu() const { return *context_.gpu(); }
  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] const NodeInfo& node(int index) const { return structure_.nodes[index]; }
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const NodeView* view(int node) const { return description_.node(node); }
  [[nodiscard]] const GpuPool& pool(int index) const { return pools_[index]; }
  [[nodiscard]] GpuPool& pool(int index) { return pools_[index]; }
  [[nodiscard]] GpuLists& lists() { return lists_; }
  [[nodiscard]] Residency& residency() { return residency_; }

 private:
  ContextState& context_;
  const Structure& structure_;
  GpuBuffer<PoolView> pool_views_;
  GpuBuffer<PoolTally> tallies_;
  GpuBuffer<std::uint32_t> locks_;
  GpuBuffer<std::uint32_t> sketches_;
  Description description_;
  std::deque<GpuPool> pools_;
  GpuLists lists_{*this};
  Residency residency_;
};

}  // namespace lacuna::detail
