#pragma once

#include <tbb/spin_mutex.h>

#include <atomic>
#include <vector>

#include "core/memory.hpp"
#include "snode/structure.hpp"

namespace lacuna::detail {

/// The slots of a hash node: an open-addressed table with linear probing, at most half full. Compiled code probes it
/// too. An empty entry has block 0, the background, so wherever a probe ends is the block to read.
///
/// `find` takes no lock, and is safe beside `insert` from any thread. The other functions need the table to themselves.
class HashTable {
 public:
  struct Entry {
    Cell cell;
    BlockNumber block;
  };

  /// What a probe needs. It never changes once it is published, except for the entries.
  struct View {
    Entry* entries;
    std::uint64_t last;  ///< one less than the size, which is a power of two
  };

  /// Where a probe starts, before it is cut down to the size. `Word` is a 64-bit unsigned integer, or an expression.
  template <class Word>
  static Word scramble(std::span<const Word> coordinates) {
    constexpr std::int64_t odd = 0x2545'f491'4f6c'dd1d;
    Word hash = coordinates[0] * odd;
    for (const Word& coordinate : coordinates.subspan(1)) hash = ((hash ^ (hash >> 29)) + coordinate) * odd;
    return ((hash ^ (hash >> 29)) * odd) >> 32;
  }

  HashTable(int axes, std::shared_ptr<MemoryBudget> budget);

  [[nodiscard]] BlockNumber find(const Cell& cell) const;

  /// Gives the cell this block unless it has one from `first_own` up. Returns the one that it has. Throws MemoryError.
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
  /// The cell's entry or the empty one where it would go, and the block that was seen there.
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
