#include "distributed/solve/builder_entries.hpp"

#include <lacuna/sparse/matrix_builder.hpp>

#include "core/partial_logs.hpp"
#include "distributed/ranks/packet.hpp"

namespace lacuna::detail::distributed {
namespace {

/// `next()` gives the block's numbers, column by column.
void add_block(Triplets& entries, std::int64_t row, std::int64_t column, int size, const auto& next) {
  for (int n = 0; n < size * size; ++n) entries.add(row * size + n % size, column * size + n / size, next());
}

template <class T>
Triplets take_listed(const std::shared_ptr<EntryLog>& log, int block_size) {
  Triplets entries;
  for (const EntrySegment& segment : log->take()) {
    PacketReader reader({segment.storage.data(), static_cast<std::size_t>(segment.count * log->entry_bytes())});
    while (!reader.is_done()) {
      const auto [row, column] = reader.read<std::array<int, 2>>();
      add_block(entries, row, column, block_size, [&] { return reader.read<T>(); });
    }
  }
  static_cast<void>(log->take_batch());
  PartialLogs::of(*log).remove(log);
  return entries;
}

/// A log of element matrices has summed them already, and gives them up only as a matrix. That also has the
/// derivatives.
template <class T>
BuilderEntries take_summed(const std::shared_ptr<EntryLog>& log, int block_size, bool is_recorded) {
  const bool was_partial = PartialLogs::of(*log).remove(log);
  SparseMatrix<T> matrix;
  try {
    matrix = build_from_log<T>(log, nullptr);
  } catch (...) {
    if (was_partial) PartialLogs::of(*log).add(log);
    throw;
  }
  const Unrecorded unrecorded;
  const std::span<const std::int64_t> offsets = matrix.row_offsets();
  const std::span<const int> columns = matrix.column_indices();
  const T* value = matrix.values().data();
  Triplets entries;
  for (int row = 0; row < log->extents()[0]; ++row) {
    for (std::int64_t n = offsets[row]; n < offsets[row + 1]; ++n)
      add_block(entries, row, columns[n], block_size, [&] { return *value++; });
  }
  if (!is_recorded) return {std::move(entries)};
  return {std::move(entries), [matrix](const ArrayHandle& x) {
            const Array<T> product = matrix * Internals::make<Array<T>>(x);
            return Internals::of(product);
          }};
}

}  // namespace

BuilderEntries take_entries(const std::shared_ptr<EntryLog>& log, int block_size, bool is_recorded) {
  const bool is_single = log->element().scalar == ScalarType::f32;
  if (is_recorded || log->bytes_an_element() > 0)
    return (is_single ? take_summed<float> : take_summed<double>)(log, block_size, is_recorded);
  return {is_single ? take_listed<float>(log, block_size) : take_listed<double>(log, block_size)};
}

}  // namespace lacuna::detail::distributed
