#pragma once

#include <vector>

#include "sparse/assembly/assemble.hpp"

namespace lacuna::detail {

/// The sum of entries that come a few at a time, at positions that are not known beforehand.
///
/// The rows are cut into slabs. Entries wait until they take half the memory of the sums so far, and then each slab is
/// assembled anew from its sums and its waiting entries. So the work is linear in the entries, and only one slab at a
/// time is held twice. Each position is summed in the order of its entries. After an error the sum is unchanged.
template <class T>
class SlabSums {
 public:
  /// The extents count blocks.
  SlabSums(std::shared_ptr<ContextState> context, int rows, int columns, int block);

  /// Copies the entries, which lie inside the extents.
  void add(std::span<const EntryRun> runs);
  [[nodiscard]] bool is_empty() const { return waiting_.empty() && summed_bytes() == 0; }
  [[nodiscard]] Csr<T> total();
  void clear();

 private:
  struct Slab {
    /// Has the slab's rows from `first_row` on. Null until something is summed.
    std::shared_ptr<const Pattern> pattern{};
    int first_row = 0;
    std::shared_ptr<const T[]> sums{};
    std::int64_t slots = 0;
    std::vector<EntryRun> waiting{};  ///< Their rows count from the top of the slab.
  };

  [[nodiscard]] int top(int slab) const;
  [[nodiscard]] int value_bytes() const { return block_ * block_ * static_cast<int>(sizeof(T)); }
  [[nodiscard]] std::int64_t summed_bytes() const;
  void sum_waiting();
  void sum_slab(Slab& slab, int rows);
  [[nodiscard]] std::shared_ptr<const Pattern> join_patterns() const;

  std::shared_ptr<ContextState> context_;
  int rows_;
  int columns_;
  int block_;
  int shift_;  // from a row to its slab
  std::vector<Slab> slabs_;
  std::vector<Allocation> waiting_;
  std::int64_t waiting_bytes_ = 0;
};

}  // namespace lacuna::detail
