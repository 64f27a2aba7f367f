#include "sparse/assembly/entry_bands.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>

#include "core/platform/processor.hpp"
#include "sparse/assembly/assemble.hpp"

namespace lacuna::detail {
namespace {

using Cluster = EntryBands::Cluster;
using Share = EntryBands::Share;

constexpr std::int64_t entries_a_band = 1 << 13;
constexpr std::int64_t most_bands = 1 << 15;
static_assert(EntryPieces::longest / Cluster::size <= 1 << (32 - Cluster::piece_bits));

struct Shape {
  int rows;
  int columns;

  [[nodiscard]] bool contain(unsigned row, unsigned column) const {
    return row < static_cast<unsigned>(rows) && column < static_cast<unsigned>(columns);
  }
};

/// Lists the clusters of one share after another, in the same memory.
class ClusterLister {
 public:
  ClusterLister(ContextState& context, Shape extents, int shift, int bands)
      : context_(context), extents_(extents), shift_(shift), entries_(bands) {}

  /// Returns nothing if an entry is outside the extents.
  std::optional<Share> list(const EntryPieces& pieces, int first, int last) {
    clusters_.assign(entries_.size() + 1, 0);
    found_ = 0;
    for (int piece = first; piece < last; ++piece) {
      if (!find_bands(pieces[piece])) return std::nullopt;
      const auto count = static_cast<int>(pieces[piece].count);
      make_room(count);
      run_widely([&] { find_clusters(piece - first, count); });
    }
    // A counting sort by band, in which the counts become cursors.
    std::exclusive_scan(clusters_.begin(), clusters_.end(), clusters_.begin(), std::int64_t{0});
    Share share{first, {context_.memory(), found_, assembling}, clusters_};
    for (const Found& found : std::span(unsorted_.data(), found_))
      share.clusters[clusters_[found.band]++] = found.cluster;
    return share;
  }

  /// For each band, in all the shares so far.
  [[nodiscard]] std::span<const std::int64_t> entries() const { return entries_; }

 private:
  struct Found {
    Cluster cluster;
    std::uint16_t band;
  };

  bool find_bands(const EntryRun run) {
    const auto count = static_cast<int>(run.count);
    bands_.resize(round_up(count, Cluster::size));
    std::uint16_t* bands = bands_.data();
    for (int k = 0; k < count; ++k) {
      if (!extents_.contain(row_at(run, k), column_at(run, k))) return false;
      bands[k] = row_at(run, k) >> shift_;
    }
    return true;
  }

  void make_room(int count) {
    if (found_ + count <= unsorted_.size()) return;
    Buffer<Found> larger(context_.memory(), 2 * (found_ + count), assembling);
    std::copy_n(unsorted_.begin(), found_, larger.begin());
    unsorted_ = std::move(larger);
  }

  void find_clusters(std::uint32_t piece, int count) {
    const std::uint16_t* bands = bands_.data();
    Found* next = unsorted_.data() + found_;
    for (int first = 0; first < count; first += Cluster::size) {
      const std::uint32_t place = first / Cluster::size;
      for (std::uint32_t rest = UINT32_MAX >> std::max(first + Cluster::size - count, 0); rest != 0;) {
        const std::uint16_t band = bands[first + std::countr_zero(rest)];
        const std::uint32_t members = mask_of_equal<Cluster::size>(bands + first, band) & rest;
        *next++ = {{members, piece, place}, band};
        rest ^= members;
        ++clusters_[band];
        entries_[band] += std::popcount(members);
      }
    }
    found_ = next - unsorted_.data();
  }

  ContextState& context_;
  Shape extents_;
  int shift_;
  std::vector<std::int64_t> entries_;   // for each band
  std::vector<std::int64_t> clusters_;  // for each band, in this share
  std::vector<std::uint16_t> bands_;    // for each entry of this piece
  Buffer<Found> unsorted_;
  std::int64_t found_ = 0;
};

[[noreturn]] void fail_on_first_outside(const EntryPieces& pieces, Shape extents) {
  std::int64_t index = 0;
  for (int piece = 0; piece < pieces.count(); ++piece) {
    for (int k = 0; k < pieces[piece].count; ++k, ++index) {
      const int row = row_at(pieces[piece], k);
      const int column = column_at(pieces[piece], k);
      if (!extents.contain(row, column)) fail_on_entry_outside(index, row, column, extents.rows, extents.columns);
    }
  }
  fail("the triplets changed while a matrix was being built from them");
}

/// Small shares are sorted in little memory, but each band has to look into every one.
int count_shares(const EntryPieces& pieces, int threads) {
  constexpr int usual = 32;
  const auto least = static_cast<int>(divide_up(pieces.count(), 1 << Cluster::piece_bits));
  return std::clamp(std::max(usual, 2 * threads), least, pieces.count());
}

}  // namespace

EntryPieces::EntryPieces(std::span<const EntryRun> runs) {
  for (const EntryRun& run : runs) {
    for (std::int64_t done = 0; done < run.count; done += longest) {
      pieces_.emplace_back(skip(run, done)).count = std::min<std::int64_t>(run.count - done, longest);
      entries_before_.push_back(entries() + pieces_.back().count);
    }
  }
}

EntryBands::EntryBands(ContextState& context, const EntryPieces& pieces, int rows, int columns) : rows_(rows) {
  for (int piece = 0; piece < pieces.count(); ++piece) lengths_.push_back(pieces[piece].count);
  const std::int64_t wanted = std::clamp<std::int64_t>(pieces.entries() / entries_a_band, 1, most_bands);
  while (divide_up(rows, std::int64_t{1} << shift_) > wanted) ++shift_;
  count_ = static_cast<int>(divide_up(rows, std::int64_t{1} << shift_));

  shares_.resize(count_shares(pieces, context.threads()));
  const auto first_piece = [&](std::int64_t share) {
    return static_cast<int>(share * pieces.count() / std::ssize(shares_));
  };
  std::vector<ClusterLister> listers;
  while (std::ssize(listers) < std::min<std::int64_t>(context.threads(), std::ssize(shares_))) {
    listers.emplace_back(context, Shape{rows, columns}, shift_, count_);
  }
  std::atomic<int> next = 0;
  std::atomic<bool> inside = true;
  context.parallel_for(std::ssize(listers), 1, [&](std::int64_t lister, std::int64_t /*end*/) {
    for (int share = next++; share < std::ssize(shares_) && inside; share = next++) {
      std::optional<Share> listed = listers[lister].list(pieces, first_piece(share), first_piece(share + 1));
      if (listed) {
        shares_[share] = *std::move(listed);
      } else {
        inside = false;
      }
    }
  });
  if (!inside) fail_on_first_outside(pieces, {rows, columns});
  for (int band = 0; band < count_; ++band) {
    std::int64_t& total = entries_before_.emplace_back(entries_before_.back());
    for (const ClusterLister& lister : listers) total += lister.entries()[band];
  }
}

bool EntryBands::fits(const EntryPieces& pieces) const {
  if (pieces.count() != std::ssize(lengths_)) return false;
  for (int piece = 0; piece < pieces.count(); ++piece) {
    if (pieces[piece].count != lengths_[piece]) return false;
  }
  return true;
}

}  // namespace lacuna::detail
