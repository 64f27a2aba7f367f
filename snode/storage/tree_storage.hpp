#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>

#include <lacuna/snode/handles.hpp>

#include "core/context_state.hpp"
#include "core/shared_slot.hpp"
#include "snode/storage/block_lists.hpp"
#include "snode/storage/distribution.hpp"
#include "snode/storage/hash_table.hpp"
#include "snode/storage/pool.hpp"
#include "snode/storage/watchers.hpp"
#include "snode/structure/bits.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail {

class GpuTree;
struct KeptRaceNotes;

/// A tree's memory, and the walks over it. Cells are given by their coordinates from the node's origin.
///
/// Two invariants make reading cheap: a mask bit is set only below active cells, and the storage of an inactive cell
/// holds one of its field's constants.
///
/// In a CUDA context the pools, tables, lists and walks here belong to the host's copy of the tree, which may be used
/// only under a TreeAccess.
class LACUNA_EXPORT TreeStorage {
 public:
  TreeStorage(Structure structure, std::shared_ptr<ContextState> context, std::weak_ptr<LayoutState> layout);
  ~TreeStorage();

  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] const NodeInfo& node(int index) const { return structure_.nodes[index]; }
  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  /// Null on the CPU.
  [[nodiscard]] GpuTree* gpu() const { return gpu_.get(); }
  /// Null unless the tree is divided among the ranks of a cluster.
  [[nodiscard]] Distribution* distribution() const { return distribution_.get(); }
  void set_distribution(std::unique_ptr<Distribution> distribution) { distribution_ = std::move(distribution); }
  [[nodiscard]] const Pool& pool(int index) const { return pools_[index]; }
  [[nodiscard]] Pool& pool(int index) { return pools_[index]; }
  [[nodiscard]] const HashTable& table(int node) const { return tables_.at(node); }
  [[nodiscard]] BlockLists& lists() { return lists_; }
  [[nodiscard]] std::int64_t bytes_held() const;

  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] FieldHandle handle(int field) const { return {layout_.lock(), field}; }
  [[nodiscard]] Watchers& watchers() { return watchers_; }
  /// Null unless the field is a gradient or a tangent, and the first member of its element.
  [[nodiscard]] Derivative* derivative(int field);

  /// The side of a level set's cells, which goes with the field's values to copies and to files. It is 0 if nothing has
  /// given the field one, and NaN if a file has said that its cells are not cubes.
  [[nodiscard]] double cell_size(int field) const { return cell_sizes_[field]; }
  /// A size of 0 changes nothing.
  void set_cell_size(int field, double size) {
    if (size != 0) cell_sizes_[field] = size;
  }

  /// Where the cell is read from: a shared block, if a pointer above it is inactive.
  [[nodiscard]] Place find(int node_index, const Cell& cell) const;
  [[nodiscard]] bool is_active(int node_index, const Cell& cell) const;
  /// The container that a cell holds for each of the node's children.
  [[nodiscard]] Place inside(int node_index, Place cell) const;
  [[nodiscard]] bool is_shared(int node_index, Place cell) const;

  /// Safe from any thread. Throws MemoryError.
  Place activate(int node_index, const Cell& cell);
  BlockNumber activate_slot(int node_index, BlockNumber& slot);
  /// The length of the list that has this cell, which is activated with it. Update it atomically.
  int& activate_list(int node_index, const Cell& cell);

  [[nodiscard]] int length(int node_index, const Cell& cell) const;
  void deactivate(int node_index, const Cell& cell, Inactive fill);
  /// The same for each cell in turn, but much faster where neighbours follow each other.
  void deactivate(int node_index, std::span<const Cell> cells, Inactive fill);
  void clear_list(int node_index, const Cell& cell);
  void clear();

  [[nodiscard]] std::byte* values(int field, int component, Place first) const;
  [[nodiscard]] BlockNumber* slots(int node_index, Place first) const;
  [[nodiscard]] Bits mask(int node_index, Place first) const;

  /// Reads one member only, if the field holds structs.
  void read(int field, Place cell, void* element) const;
  void write(int field, Place cell, const void* element) const;
  /// Sets all the values and slots in a block of the node `owner`.
  void fill_block(int owner, BlockNumber block, Inactive fill);
  /// Sets the values and slots of a run of cells, and of all below them in the same block.
  void fill_cells(int node_index, Place first, std::int64_t count, Inactive fill);
  /// Like `fill_cells`, but first clears the cells' masks and returns their blocks to the pools. Threads may reset and
  /// fill different cells at once, except cells of a hash node.
  void reset_cells(int node_index, Place first, std::int64_t count, Inactive fill);

  /// The notes that the race checks of loops that write this tree keep from one launch to the next.
  [[nodiscard]] SharedSlot<KeptRaceNotes>& race_notes() { return race_notes_; }

  /// Whoever activates or deactivates a cell that has children sets this. It makes the block lists stale.
  [[nodiscard]] std::atomic<bool>& topology_changed() { return topology_changed_; }

 private:
  friend class Residency;
  friend class TreeImage;

  /// Makes the pools and tables, with no blocks.
  void add_pools();
  void release_cells(int node_index, Place first, std::int64_t count);
  [[nodiscard]] std::byte* plane(int node_index, std::int64_t offset, Place first, int value_bytes) const;
  void release_block(int owner, BlockNumber block);
  template <class Publish>
  BlockNumber activate_block(int owner, BlockNumber current, Publish publish);
  void deactivate_hashed(int node_index, const Cell& cell, Inactive fill);

  Structure structure_;
  std::shared_ptr<ContextState> context_;
  std::weak_ptr<LayoutState> layout_;
  std::uint64_t serial_;
  Watchers watchers_;
  std::map<int, Derivative> derivatives_;        // by field
  std::vector<std::atomic<double>> cell_sizes_;  // likewise
  std::deque<Pool> pools_;
  std::map<int, HashTable> tables_;  // by node
  std::atomic<bool> topology_changed_ = false;
  SharedSlot<KeptRaceNotes> race_notes_;
  BlockLists lists_{*this};
  std::unique_ptr<GpuTree> gpu_;
  std::unique_ptr<Distribution> distribution_;
};

/// What the handles of one layout share.
struct LayoutState {
  Structure structure;
  bool finalized = false;
  std::shared_ptr<TreeStorage> tree;  // null before finalize and after destroy

  /// Whether this layout only holds the field that stands for an argument in the lambda of a graph.
  bool is_placeholder = false;
  /// Throws UsageError for a placeholder. `property` is what the caller asked for, which would differ between runs.
  void refuse_placeholder(std::string_view property) const;
};

/// A tree for the library's own use, which lives as long as the result.
[[nodiscard]] LACUNA_EXPORT std::shared_ptr<LayoutState> make_private_tree(
    Structure arranged, const std::shared_ptr<ContextState>& context);

/// The same with the structure of `model`, and distributed if that is.
[[nodiscard]] std::shared_ptr<LayoutState> make_tree_like(const TreeStorage& model);

inline double cell_size_of(const FieldHandle& field) { return field.tree()->cell_size(field.index); }
inline void set_cell_size(const FieldHandle& field, double size) { field.tree()->set_cell_size(field.index, size); }

inline bool has_gradient(const FieldHandle& field) {
  return field.tree()->structure().fields[field.index].gradient >= 0;
}

}  // namespace lacuna::detail
