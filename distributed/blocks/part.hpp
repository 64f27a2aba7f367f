#pragma once

#include "distributed/blocks/cluster_state.hpp"
#include "distributed/blocks/stencil_halo.hpp"

namespace lacuna::detail::distributed {

/// Sorted, with no repeats.
using Blocks = std::vector<Cell>;
void sort_blocks(Blocks& blocks);

/// Some blocks of other ranks, each with the steps by which this rank's blocks reach it.
struct Halo {
  Blocks blocks;
  std::vector<Sides> sides;
};

/// One rank's part of a tree: the blocks that it owns, and its ghosts.
class LACUNA_EXPORT Part {
 public:
  Part(TreeStorage& tree, std::shared_ptr<ClusterState> cluster, std::shared_ptr<Division> division);
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part() = default;

  [[nodiscard]] const BlockLevel& level() const { return level_; }
  [[nodiscard]] const std::shared_ptr<ClusterState>& cluster() const { return cluster_; }
  [[nodiscard]] Communicator& ranks() const { return cluster_->ranks; }
  [[nodiscard]] const std::shared_ptr<Division>& division() const { return division_; }
  /// The same on all ranks.
  [[nodiscard]] int number() const { return number_; }

  [[nodiscard]] int owner_of(const Cell& block) const { return division_->partition.owner_of(block); }
  /// The cell counts from its node's origin.
  [[nodiscard]] int owner_of(int node, const Cell& cell) const {
    return owner_of(block_of(cell, level_.cells_in_block(node, "a kernel")));
  }
  [[nodiscard]] bool owns(const Cell& block) const { return owner_of(block) == ranks().rank(); }
  /// Whether each cell of `node` is on the same rank as the cell with its coordinates in a node of `other`.
  [[nodiscard]] bool is_aligned(int node, const Part& other, int other_node) const;

  // These three stay valid until the topology changes.
  [[nodiscard]] const Blocks& own_blocks() { return census().own; }
  [[nodiscard]] const Blocks& ghosts() { return census().ghosts; }
  /// The blocks of other ranks that are one of these steps from an active block of this one.
  [[nodiscard]] const Halo& halo(const std::set<Cell>& steps);
  /// The same from any blocks.
  [[nodiscard]] Halo foreign_neighbors(const Blocks& blocks, const std::set<Cell>& steps) const;

  void drop_ghosts(const Blocks& kept = {});
  /// Collective. Makes these blocks of other ranks ghosts, with the owners' active cells and values of these fields. A
  /// `check` must come before they are used.
  void fetch(const Blocks& blocks, std::span<const int> fields);
  /// The same with only the values that a stencil reads. All the fields are on `node`.
  void fetch_layers(const Halo& halo, std::span<const int> fields, int node, const std::set<Cell>& offsets);

 private:
  struct Census {
    std::uint64_t generation;
    Blocks own{};
    Blocks ghosts{};
    std::map<std::set<Cell>, Halo> halos{};
  };

  Census& census();
  /// With no stencil, whole blocks travel.
  void request(const Blocks& blocks, std::span<const Sides> sides, std::span<const int> fields, StencilHalo* stencil);

  BlockLevel level_;
  std::shared_ptr<ClusterState> cluster_;
  std::shared_ptr<Division> division_;
  int number_;
  std::optional<Census> census_;
  std::map<std::pair<int, std::set<Cell>>, StencilHalo> stencils_;  // by node and offsets
};

}  // namespace lacuna::detail::distributed
