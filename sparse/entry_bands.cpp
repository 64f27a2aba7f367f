#include "sparse/entry_bands.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

constexpr std::int64_t entries_a_band = 1 << 14;
constexpr std::int64_t most_bands = 1 << 12;

bool is_outside(int index, int extent) { return static_cast<unsigned>(index) >= static_cast<unsigned>(extent); }

}  // namespace

EntryBands::EntryBands(ContextState& context, std::span<const EntryRun> runs, int rows, int columns)
    : rows_(rows), columns_(columns) {
  std::int64_t entries = 0;
  for (const EntryRun& run : runs) entries += run.count;
  const std::int64_t wanted = std::clamp<std::int64_t>(entries / entries_a_band, 1, most_bands);
  while (divide_up(rows, std::int64_t{1} << shift_) > wanted) ++shift_;
  count_ = static_cast<int>(divide_up(rows, std::int64_t{1} << shift_));

  cut_into_slices(runs);
  positions_ = {context.memory(), entries, "assembling a matrix"};
  starts_ = {context.memory(), std::ssize(slices_) * (count_ + 1), "assembling a matrix", Contents::zeros};
  std::atomic<bool> inside = true;
  context.parallel_for(std::ssize(slices_), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t slice = begin; slice < end; ++slice) {
      if (!sort_slice(slice)) inside = false;
    }
  });
  if (!inside) fail_on_first_outside();
}

void EntryBands::cut_into_slices(std::span<const EntryRun> runs) {
  int filled = slice_size;
  for (const EntryRun& run : runs) {
    for (std::int64_t done = 0; done < run.count;) {
      if (filled == slice_size) {
        slices_.emplace_back();
        filled = 0;
      }
      const EntryRun part{advance(run.rows, done * run.index_stride),
                          advance(run.columns, done * run.index_stride),
                          advance(run.values, done * run.value_stride),
                          run.index_stride,
                          run.value_stride,
                          std::min<std::int64_t>(run.count - done, slice_size - filled)};
      slices_.back().push_back({part, filled});
      filled += static_cast<int>(part.count);
      done += part.count;
    }
  }
}

bool EntryBands::sort_slice(std::int64_t slice) {
  std::array<std::uint16_t, slice_size> bands;
  std::array<int, most_bands + 1> cursors;
  std::fill_n(cursors.begin(), count_ + 1, 0);
  int size = 0;
  for (const auto [run, first] : slices_[slice]) {
    for (int k = 0; k < run.count; ++k) {
      const int row = index(run.rows, run, k);
      if (is_outside(row, rows_) || is_outside(index(run.columns, run, k), columns_)) return false;
      bands[size++] = row >> shift_;
      ++cursors[(row >> shift_) + 1];
    }
  }
  std::inclusive_scan(cursors.begin(), cursors.begin() + count_ + 1, cursors.begin());
  std::copy_n(cursors.begin(), count_ + 1, &starts_[slice * (count_ + 1)]);
  std::uint16_t* positions = &positions_[slice * slice_size];
  for (int k = 0; k < size; ++k) positions[cursors[bands[k]]++] = k;
  return true;
}

void EntryBands::fail_on_first_outside() const {
  for (std::int64_t slice = 0; slice < std::ssize(slices_); ++slice) {
    for (const auto& [run, first] : slices_[slice]) {
      for (int k = 0; k < run.count; ++k) {
        const int row = index(run.rows, run, k);
        const int column = index(run.columns, run, k);
        if (!is_outside(row, rows_) && !is_outside(column, columns_)) continue;
        fail("triplet {} is at ({}, {}), outside a {} x {} matrix", slice * slice_size + first + k, row, column, rows_,
             columns_);
      }
    }
  }
  fail("the triplets changed while a matrix was being built from them");
}

std::int64_t EntryBands::size(int band) const {
  std::int64_t total = 0;
  for (std::int64_t slice = 0; slice < std::ssize(slices_); ++slice) {
    total += starts(slice)[band + 1] - starts(slice)[band];
  }
  return total;
}

}  // namespace lacuna::detail
