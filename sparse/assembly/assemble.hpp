// From unsorted entries with duplicates to compressed rows.
#pragma once

#include <span>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// Entries of size `entry_block`, with `rows` and `columns` counting them.
struct Entries {
  std::span<const EntryRun> runs;
  int rows = 0;
  int columns = 0;
  int entry_block = 1;
};

[[noreturn]] inline void fail_on_entry_outside(std::int64_t index, int row, int column, int rows, int columns) {
  fail("triplet {} is at ({}, {}), outside a {} x {} matrix", index, row, column, rows, columns);
}

/// The sum of the entries. Throws UsageError if one is out of range.
template <class T>
Csr<T> assemble(const std::shared_ptr<ContextState>& context, const Entries& entries);

/// The same sum in the block size of `previous`, and on its pattern if every entry lies within that.
template <class T>
Csr<T> reassemble(const Csr<T>& previous, const Entries& entries);

}  // namespace lacuna::detail
