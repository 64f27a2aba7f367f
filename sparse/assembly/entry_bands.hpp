#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include <lacuna/sparse/operands.hpp>

#include "core/context_state.hpp"
#include "core/entry_layout.hpp"
#include "core/platform/processor.hpp"

namespace lacuna::detail {

inline constexpr std::string_view assembling = "assembling a matrix";

/// Runs of entries, cut into pieces short enough for a Cluster to address.
class EntryPieces {
 public:
  static constexpr int longest = 1 << 15;

  explicit EntryPieces(std::span<const EntryRun> runs);

  [[nodiscard]] int count() const { return static_cast<int>(pieces_.size()); }
  const EntryRun& operator[](int piece) const { return pieces_[piece]; }
  [[nodiscard]] std::int64_t entries() const { return entries_before_.back(); }
  [[nodiscard]] std::int64_t entries_before(int piece) const { return entries_before_[piece]; }

 private:
  std::vector<EntryRun> pieces_;
  std::vector<std::int64_t> entries_before_{0};
};

/// Calls `body(piece, its entries)` for each piece, in parallel.
template <class Body>
void for_each_piece(ContextState& context, const EntryPieces& pieces, const Body& body) {
  constexpr std::int64_t entries_a_task = 1 << 11;
  const std::int64_t grain = divide_up(entries_a_task * pieces.count(), pieces.entries() + 1);
  context.parallel_for(pieces.count(), grain, [&](std::int64_t begin, std::int64_t end) {
    for (auto piece = static_cast<int>(begin); piece < end; ++piece) body(piece, pieces[piece]);
  });
}

/// Entries that lie as in a builder's log, `stride` bytes apart.
inline EntryRun packed_run(const std::byte* first, int stride, std::int64_t count) {
  return {first, first + sizeof(int), first + entry_value_offset, stride, stride, count};
}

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
  /// The entries, among 32 consecutive ones, that lie in one band.
  struct Cluster {
    static constexpr int size = 32;
    static constexpr int piece_bits = 22;

    std::uint32_t members;                  ///< A bit for each of the 32.
    std::uint32_t piece : piece_bits;       ///< Within its share.
    std::uint32_t place : 32 - piece_bits;  ///< Within its piece.
  };

  /// The clusters of some consecutive pieces, which one thread lists.
  struct Share {
    int first_piece = 0;
    Buffer<Cluster> clusters;          ///< By band, and then in the order of the entries.
    std::vector<std::int64_t> before;  ///< How many there are before each band, and in all.
  };

  /// Throws UsageError, naming the first entry that is outside the extents.
  EntryBands(ContextState& context, const EntryPieces& pieces, int rows, int columns);

  /// Whether `pieces` have the same lengths as the indexed pieces. If so, `for_each` visits each of their entries once.
  [[nodiscard]] bool fits(const EntryPieces& pieces) const;

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] std::int64_t entries() const { return entries_before_.back(); }

  /// Both take `count()` too, for the end of the last band.
  [[nodiscard]] int first_row(int band) const {
    return static_cast<int>(std::min<std::int64_t>(std::int64_t{band} << shift_, rows_));
  }
  [[nodiscard]] std::int64_t entries_before(int band) const { return entries_before_[band]; }

  /// Calls `visit(row, column, pointer to the value)` for each entry of a band. Stops and returns false if `visit`
  /// returns false. It is inlined so that what `visit` captures stays in registers.
  template <class Visit>
  [[gnu::always_inline]] bool for_each(const EntryPieces& pieces, int band, const Visit& visit) const {
    constexpr int lookahead = 16;
    Cursor ahead(shares_, band);
    for (int k = 0; k < lookahead; ++k) prefetch_next(pieces, ahead);
    for (Cursor cursor(shares_, band); const Cluster* cluster = cursor.next();) {
      prefetch_next(pieces, ahead);
      const EntryRun run = cursor.run_of(*cluster, pieces);
      for (std::uint32_t rest = cluster->members; rest != 0; rest &= rest - 1) {
        const int k = std::countr_zero(rest);
        if (!visit(row_at(run, k), column_at(run, k), skip(run, k).values)) return false;
      }
    }
    return true;
  }

 private:
  /// Goes through the clusters of one band.
  class Cursor {
   public:
    Cursor(std::span<const Share> shares, int band) : shares_(shares), band_(band) {}

    /// Null after the last.
    const Cluster* next() {
      while (next_ == end_) {
        if (shares_.empty()) return nullptr;
        const Share& share = shares_.front();
        shares_ = shares_.subspan(1);
        next_ = share.clusters.data() + share.before[band_];
        end_ = share.clusters.data() + share.before[band_ + 1];
        first_piece_ = share.first_piece;
      }
      return next_++;
    }

    /// The entries from the start of the cluster that `next` gave last.
    [[nodiscard]] EntryRun run_of(const Cluster& cluster, const EntryPieces& pieces) const {
      return skip(pieces[first_piece_ + cluster.piece], cluster.place * Cluster::size);
    }

   private:
    std::span<const Share> shares_;  // those not begun
    int band_;
    int first_piece_ = 0;
    const Cluster* next_ = nullptr;
    const Cluster* end_ = nullptr;
  };

  [[gnu::always_inline]] static void prefetch_next(const EntryPieces& pieces, Cursor& cursor) {
    const Cluster* cluster = cursor.next();
    if (cluster == nullptr) return;
    const EntryRun run = cursor.run_of(*cluster, pieces);
    prefetch(skip(run, std::countr_zero(cluster->members)).rows, skip(run, std::bit_width(cluster->members)).rows);
  }

  int rows_;
  int shift_ = 0;
  int count_ = 0;
  std::vector<std::int64_t> lengths_;  // of the pieces
  std::vector<Share> shares_;
  std::vector<std::int64_t> entries_before_{0};
};

}  // namespace lacuna::detail
