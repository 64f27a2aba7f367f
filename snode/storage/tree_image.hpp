#pragma once

#include "snode/gpu/gpu_pool.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// A copy of some of a tree's planes, block for block.
class TreeImage {
 public:
  enum class Place { with_the_tree, on_the_host };

  /// Fields are given by their first members. A derivative that is zero takes no memory. Throws MemoryError.
  TreeImage(TreeStorage& tree, std::vector<int> fields, bool with_topology, Place place = Place::with_the_tree);

  /// Writes the image to a tree, and tells no watcher. An image with topology fits any tree of the same structure; the
  /// tree's other fields are then right only in blocks that have not been reset since the image was made. An image
  /// without topology needs the tree to have the topology that it had then.
  void restore(TreeStorage& tree) const;

  [[nodiscard]] std::span<const int> fields() const { return fields_; }
  [[nodiscard]] bool has_topology() const { return has_topology_; }
  [[nodiscard]] std::int64_t bytes() const;

  /// Zeroes every block of a field whose constants are zero.
  static void write_zeros(TreeStorage& tree, int field);

 private:
  /// The part of a plane that is in use, in each chunk of a pool.
  struct Stripe {
    int pool;
    std::int64_t offset;
    std::int64_t bytes;
    std::int64_t chunks;
  };

  /// Which blocks of a pool are in use.
  struct HostLedger {
    std::int64_t extent;
    std::vector<BlockNumber> free;
    std::vector<HashTable::Entry> entries{};
  };

  static Stripe stripe_of(const TreeStorage& tree, const NodeInfo& node, std::int64_t offset, std::int64_t bits,
                          std::int64_t blocks);
  static void add_stripes(const TreeStorage& tree, int field, std::int64_t blocks, std::vector<Stripe>& stripes);
  void save_topology(const TreeStorage& tree);
  void restore_on_host(TreeStorage& tree) const;
  void transfer(const TreeStorage& tree, bool to_tree) const;

  std::vector<int> fields_;
  std::vector<Derivative::State> states_;  // for each field
  bool has_topology_;
  std::vector<Stripe> stripes_;
  Allocation data_;
  std::vector<HostLedger> host_ledgers_;
  std::vector<GpuPool::Ledger> gpu_ledgers_;
};

}  // namespace lacuna::detail
