// A tree seen as a flat set of blocks. A block is named by its cell of the *block node*: the pointer or hash node whose
// blocks hold all the fields.
#pragma once

#include "distributed/ranks/packet.hpp"
#include "snode/bulk/region.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail::distributed {

/// The numbers of one component, in one block or one array.
struct NumberRun {
  std::byte* first;
  std::int64_t stride;
  std::int64_t count;
  ScalarType type;
};

/// The cell counts from its node's origin.
inline Cell block_of(const Cell& cell, const Cell& cells_in_block) {
  return for_axes<int>([&](int axis) { return floor_divide(cell[axis], cells_in_block[axis]); });
}

/// Calls `work(Bits{})` with the unsigned type that has the size of the run's numbers.
template <class Work>
void with_bits_of(const NumberRun& run, const Work& work) {
  switch (size_of(run.type)) {
    case 1: return work(std::uint8_t{});
    case 2: return work(std::uint16_t{});
    case 4: return work(std::uint32_t{});
    default: return work(std::uint64_t{});
  }
}

class LACUNA_EXPORT BlockLevel {
 public:
  /// Throws UsageError if the layout has no block node, or has lists.
  explicit BlockLevel(TreeStorage& tree);

  [[nodiscard]] TreeStorage& tree() const { return tree_; }
  [[nodiscard]] int node() const { return node_; }
  /// How many cells of `node` a block has along each axis. Throws UsageError, naming `user`, for a node above blocks.
  [[nodiscard]] Cell cells_in_block(int node, std::string_view user) const;
  /// The blocks of the layout that hold any of these cells.
  [[nodiscard]] Region blocks_of(const Region& cells, const Cell& cells_in_block) const;
  /// The coordinates, within a block, of the cell at this position in its planes.
  [[nodiscard]] Cell cell_at(int node, std::int64_t position) const;
  [[nodiscard]] std::vector<int> all_fields() const;

  /// A shared block, if the cell is inactive.
  [[nodiscard]] BlockNumber find(const Cell& block) const;
  [[nodiscard]] bool exists(BlockNumber number) const { return number >= tree_.structure().shared_blocks; }
  BlockNumber activate(const Cell& block) const;
  void remove(const Cell& block, Inactive fill = Inactive::background) const;

  [[nodiscard]] std::vector<Cell> active_blocks() const;
  /// Those that take no memory, and read as the interior.
  [[nodiscard]] std::vector<Cell> interior_blocks() const;
  /// Of all nodes that have fields.
  [[nodiscard]] std::int64_t count_active_cells(BlockNumber number) const;

  /// Here and below, each member of a struct is a field.
  [[nodiscard]] std::vector<NumberRun> runs_of(std::span<const int> fields, BlockNumber number) const;

  /// Packs whether the block exists, which of its cells are active, and the values of some fields: at these positions,
  /// or else at all.
  using Positions = std::optional<std::span<const std::int32_t>>;
  void pack(const Cell& block, std::span<const int> fields, Packet& packet, Positions positions = {}) const;
  void unpack(const Cell& block, std::span<const int> fields, PacketReader& reader, Positions positions = {}) const;
  /// Asks the processor for the start of what those two will touch.
  void prefetch(const Cell& block, std::span<const int> fields, Positions positions) const;

  void pack_masks(BlockNumber number, Packet& packet) const;
  /// Activates the cells that `pack_masks` found active.
  void unite_masks(BlockNumber number, PacketReader& reader) const;

 private:
  template <class Visit>
  void for_each_run(std::span<const int> fields, BlockNumber number, const Visit& visit) const;

  TreeStorage& tree_;
  int node_ = 0;
  std::vector<int> bitmasked_nodes_;  // in a block
};

void pack_run(const NumberRun& run, Packet& packet);

}  // namespace lacuna::detail::distributed
