#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <lacuna/sparse/operands.hpp>

#include "core/context_state.hpp"

namespace lacuna::detail {

/// An index of unsorted entries by bands of rows. A band is small enough to stay in cache, and belongs to one task,
/// which meets its entries in their original order. So sums need no atomics and do not depend on the threads.
///
/// The entries stay where they are. The index cuts them into slices and sorts 16-bit positions within each slice.
class EntryBands {
 public:
  /// Throws UsageError, naming the first entry that is outside the extents.
  EntryBands(ContextState& context, std::span<const EntryRun> runs, int rows, int columns);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int first_row(int band) const {
    return static_cast<int>(std::min<std::int64_t>(std::int64_t{band} << shift_, rows_));
  }
  [[nodiscard]] std::int64_t size(int band) const;

  /// Calls `visit(row, column, pointer to the value)` for each entry of a band.
  template <class Visit>
  void for_each(int band, const Visit& visit) const {
    for (std::int64_t slice = 0; slice < std::ssize(slices_); ++slice) {
      const std::uint16_t* positions = positions_.data() + slice * slice_size;
      const std::uint16_t* next = positions + starts(slice)[band];
      const std::uint16_t* const end = positions + starts(slice)[band + 1];
      for (const Piece* piece = slices_[slice].data(); next != end; ++piece) {
        const auto [run, first] = *piece;
        for (; next != end && *next < first + run.count; ++next) {
          const int k = *next - first;
          visit(index(run.rows, run, k), index(run.columns, run, k), advance(run.values, k * run.value_stride));
        }
      }
    }
  }

 private:
  static constexpr int slice_size = 1 << 15;

  /// The part of a run that lies in one slice, and its position there.
  struct Piece {
    EntryRun run;
    int first = 0;
  };

  static const void* advance(const void* pointer, std::int64_t bytes) {
    return static_cast<const std::byte*>(pointer) + bytes;
  }
  static int index(const void* indices, const EntryRun& run, int k) {
    return *static_cast<const int*>(advance(indices, k * run.index_stride));
  }

  [[nodiscard]] const std::uint16_t* starts(std::int64_t slice) const { return &starts_[slice * (count_ + 1)]; }
  void cut_into_slices(std::span<const EntryRun> runs);
  [[nodiscard]] bool sort_slice(std::int64_t slice);
  [[noreturn]] void fail_on_first_outside() const;

  int rows_;
  int columns_;
  int shift_ = 0;
  int count_ = 0;
  std::vector<std::vector<Piece>> slices_;
  Buffer<std::uint16_t> positions_;
  Buffer<std::uint16_t> starts_;  // for each slice, where each band begins among its positions
};

}  // namespace lacuna::detail
