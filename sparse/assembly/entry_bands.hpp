#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include <lacuna/sparse/operands.hpp>

#include "core/context_state.hpp"
#include "sparse/assembly/prefetch.hpp"

namespace lacuna::detail {

/// Runs of entries, cut where needed so that a position in one fits 16 bits.
class EntryPieces {
 public:
  static constexpr int longest = 1 << 15;

  explicit EntryPieces(std::span<const EntryRun> runs);

  [[nodiscard]] int count() const { return static_cast<int>(pieces_.size()); }
  const EntryRun& operator[](int piece) const { return pieces_[piece]; }

 private:
  std::vector<EntryRun> pieces_;
};

/// What is left of a run without its first `count` entries.
inline EntryRun skip(const EntryRun& run, std::int64_t count) {
  const auto advance = [=](const void* start, int stride) {
    return static_cast<const std::byte*>(start) + count * stride;
  };
  return {advance(run.rows, run.index_stride),
          advance(run.columns, run.index_stride),
          advance(run.values, run.value_stride),
          run.index_stride,
          run.value_stride,
          run.count - count};
}

inline int row_at(const EntryRun& run, int k) { return *static_cast<const int*>(skip(run, k).rows); }
inline int column_at(const EntryRun& run, int k) { return *static_cast<const int*>(skip(run, k).columns); }

/// An index of unsorted entries by bands of rows. A band is small enough to stay in cache, and belongs to one task,
/// which meets its entries in their original order. So sums need no atomics and do not depend on the threads.
///
/// The entries stay where they are. Neighbors in the input, such as those of one finite element, fall in few bands,
/// so the index lists them a cluster at a time.
class EntryBands {
 public:
  /// Those of 32 consecutive entries that lie in one band.
  struct Cluster {
    int piece;
    std::uint16_t first;
    std::uint16_t band;
    std::uint32_t members;  ///< A bit for each.
  };

  /// Throws UsageError, naming the first entry that is outside the extents.
  EntryBands(ContextState& context, const EntryPieces& pieces, int rows, int columns);

  /// Whether these pieces have the lengths of the indexed ones. If so, `for_each` visits each of their entries once.
  [[nodiscard]] bool fits(const EntryPieces& pieces) const;

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] std::int64_t entries() const { return entries_before_.back(); }

  /// Both take `count()` too, for the end of the last band.
  [[nodiscard]] int first_row(int band) const {
    return static_cast<int>(std::min<std::int64_t>(std::int64_t{band} << shift_, rows_));
  }
  [[nodiscard]] std::int64_t entries_before(int band) const { return entries_before_[band]; }

  /// Calls `visit(row, column, pointer to the value)` for each entry of a band.
  template <class Visit>
  void for_each(const EntryPieces& pieces, int band, const Visit& visit) const {
    constexpr int lookahead = 16;
    const Cluster* const end = clusters_.data() + clusters_before_[band + 1];
    for (const Cluster* cluster = clusters_.data() + clusters_before_[band]; cluster != end; ++cluster) {
      if (clusters_.end() - cluster > lookahead) prefetch_entries(pieces, cluster[lookahead]);
      const EntryRun run = skip(pieces[cluster->piece], cluster->first);
      for (std::uint32_t rest = cluster->members; rest != 0; rest &= rest - 1) {
        const int k = std::countr_zero(rest);
        visit(row_at(run, k), column_at(run, k), skip(run, k).values);
      }
    }
  }

 private:
  static void prefetch_entries(const EntryPieces& pieces, const Cluster& cluster) {
    const EntryRun run = skip(pieces[cluster.piece], cluster.first);
    prefetch(skip(run, std::countr_zero(cluster.members)).rows, skip(run, std::bit_width(cluster.members)).rows);
  }

  int rows_;
  int shift_ = 0;
  int count_ = 0;
  std::vector<std::int64_t> lengths_;  // of the pieces
  Buffer<Cluster> clusters_;           // by band, and then in the order of the entries
  std::vector<std::int64_t> clusters_before_{0};
  std::vector<std::int64_t> entries_before_{0};
};

}  // namespace lacuna::detail
