#pragma once

#include <tbb/spin_mutex.h>

#include <atomic>
#include <vector>

#include "core/memory.hpp"
#include "snode/structure/hash_scheme.hpp"

namespace lacuna::detail {

/// A hash node's table on the host.
///
/// `find` takes no lock, and is safe beside `insert` from any thread. The other functions need the table to themselves.
class HashTable : public HashScheme {
 public:
  HashTable(int axes, std::shared_ptr<MemoryBudget> budget);

  [[nodiscard]] BlockNumber find(const Cell& cell) const;

  /// Gives the cell `block`, unless it has one from `first_own` up. Returns the cell's block. Throws MemoryError.
  BlockNumber insert(const Cell& cell, BlockNumber block, BlockNumber first_own);
  void erase(const Cell& cell);
  void clear();

  /// Every position, the empty ones too.
  [[nodiscard]] std::span<const Entry> entries() const { return generations_.back().entries; }
  /// Where compiled code finds the address of the current View.
  [[nodiscard]] const void* view_address() const { return &view_; }
  [[nodiscard]] std::int64_t bytes_held() const;

 private:
  struct Generation {
    Buffer<Entry> entries;
    std::unique_ptr<View> view;
  };

  [[nodiscard]] std::uint64_t home(const View& view, const Cell& cell) const;
  /// The cell's entry, or the empty entry where the cell would go; and the block that the probe saw there.
  [[nodiscard]] std::pair<Entry*, BlockNumber> probe(const View& view, const Cell& cell) const;
  void grow();

  int axes_;
  std::shared_ptr<MemoryBudget> budget_;
  std::atomic<const View*> view_ = nullptr;

  mutable tbb::spin_mutex mutex_;
  std::vector<Generation> generations_;  // an outgrown one stays, as another thread may be probing it
  std::int64_t count_ = 0;
};

}  // namespace lacuna::detail
