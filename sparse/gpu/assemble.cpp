// Assembly on the GPU: a stable sort of the entries by position, and then a sum of each run of equal ones.
#include "sparse/gpu/assemble.hpp"

#include "core/gpu/algorithms.hpp"
#include "core/timeline.hpp"
#include "sparse/gpu/algebra.hpp"
#include "sparse/gpu/maxima.hpp"

extern "C" const char lacuna_assemble_ptx[];

namespace lacuna::detail {

/// Which entries go to each slot of a pattern.
struct GpuRoutes {
  GpuBuffer<std::uint32_t> order;   ///< The entries, by slot and then by number.
  GpuBuffer<std::uint32_t> starts;  ///< For each slot and one more, its first place in the order.
};

namespace {

constexpr Routine<KeyByPosition> key_by_position{lacuna_assemble_ptx, "key_by_position"};
constexpr Routine<KeyBySlot> key_by_slot{lacuna_assemble_ptx, "key_by_slot"};
constexpr Routine<MarkFirsts> mark_firsts{lacuna_assemble_ptx, "mark_firsts"};
constexpr Routine<ListSlots> list_slots{lacuna_assemble_ptx, "list_slots"};
constexpr Routine<FindStarts> find_starts{lacuna_assemble_ptx, "find_starts"};
constexpr Routine<SumEntries> sum_entries{lacuna_assemble_ptx, "sum_entries"};

constexpr std::string_view for_assembling = "assembling a matrix";

int bits_below(int end) { return std::bit_width(static_cast<unsigned>(std::max(end - 1, 1))); }

EntryView view_of(const EntryRun& run) {
  const auto bytes = [](const void* address) { return static_cast<const std::byte*>(address); };
  return {bytes(run.rows), bytes(run.columns), bytes(run.values), run.index_stride, run.value_stride, run.count};
}

/// Throws UsageError if an entry is outside the extents.
SortedKeys sort_by_position(const ContextState& context, const EntryView& entries, int rows, int columns) {
  Gpu& gpu = *context.gpu();
  GpuBuffer<std::uint64_t> keys(context, entries.count, for_assembling);
  const Maxima outside(context);
  gpu.run(key_by_position, grid_for(entries.count),
          {entries, rows, columns, bits_below(columns), keys.data(), outside.data()});
  if (const auto entry = outside.first_flagged()) {
    int row = 0;
    int column = 0;
    gpu.download(&row, entries.rows + *entry * entries.index_stride, sizeof(int));
    gpu.download(&column, entries.columns + *entry * entries.index_stride, sizeof(int));
    fail_on_entry_outside(*entry, row, column, rows, columns);
  }
  return sort_on_gpu(context, std::move(keys), entries.count, bits_below(rows) + bits_below(columns));
}

struct Layout {
  std::shared_ptr<const GpuPattern> pattern;
  GpuRoutes routes;
};

Layout lay_out(const ContextState& context, const EntryView& entries, int rows, int columns) {
  Gpu& gpu = *context.gpu();
  const std::int64_t count = entries.count;
  SortedKeys sorted = sort_by_position(context, entries, rows, columns);
  const GpuBuffer<std::int64_t> slots(context, count + 1, for_assembling);
  gpu.run(mark_firsts, grid_for(count), {sorted.keys.data(), count, slots.data()});
  scan_on_gpu(context, slots.data(), count);
  const std::int64_t size = slots.inspect(count);
  require_fit_for_gpu(size);

  GpuBuffer<int> offsets(context, std::int64_t{rows} + 1, "a matrix");
  GpuBuffer<int> indices(context, size, "a matrix");
  GpuBuffer<std::uint32_t> starts(context, size + 1, for_assembling);
  gpu.run(list_slots, grid_for(std::max(count + 1, offsets.size())),
          {sorted.keys.data(), slots.data(), count, rows, bits_below(columns), offsets.data(), indices.data(),
           starts.data()});
  return {GpuPattern::make(columns, std::move(offsets), std::move(indices)),
          {std::move(sorted.order), std::move(starts)}};
}

/// Null if an entry lies outside the pattern.
std::shared_ptr<const GpuRoutes> find_routes(const GpuCsr& a, const EntryView& entries) {
  const ContextState& context = *a.context;
  const int slots = a.pattern->size();
  GpuBuffer<std::uint64_t> keys(context, entries.count, for_assembling);
  const Maxima outside(context);
  a.gpu().run(key_by_slot, grid_for(entries.count), {entries, a.pattern->view(), keys.data(), outside.data()});
  if (outside.first_flagged()) return nullptr;
  SortedKeys sorted = sort_on_gpu(context, std::move(keys), entries.count, bits_below(slots));
  GpuBuffer<std::uint32_t> starts(context, std::int64_t{slots} + 1, "refilling a matrix");
  a.gpu().run(find_starts, grid_for(starts.size()), {sorted.keys.data(), entries.count, slots, starts.data()});
  return std::make_shared<GpuRoutes>(GpuRoutes{std::move(sorted.order), std::move(starts)});
}

void sum_along(const GpuRoutes& routes, const EntryView& entries, const GpuCsr& sum, std::uint64_t* misplaced = {}) {
  sum.gpu().run(sum_entries, grid_for(sum.size()),
                {entries, routes.order.data(), routes.starts.data(), sum.view(), misplaced});
}

/// Returns false if the entries do not take the routes of the last refill.
bool sum_along_old_routes(const EntryView& entries, const GpuCsr& sum) {
  if (!sum.routes || sum.routes->order.size() != entries.count) return false;
  const Maxima misplaced(*sum.context);
  sum_along(*sum.routes, entries, sum, misplaced.data());
  return !misplaced.first_flagged();
}

}  // namespace

std::shared_ptr<const GpuPattern> pattern_of(const ContextState& context, int rows, int columns, const int* row_indices,
                                             const int* column_indices, std::int64_t count) {
  return lay_out(context, view_of({row_indices, column_indices, nullptr, sizeof(int), 0, count}), rows, columns)
      .pattern;
}

GpuCsr assemble(const std::shared_ptr<ContextState>& context, ScalarType type, const Entries& entries) {
  const ScopedTimer timer(timeline_of(*context), MatrixWork::assembly);
  const EntryView view = view_of(entries.runs.front());
  const Layout layout = lay_out(*context, view, entries.rows, entries.columns);
  GpuCsr sum = GpuCsr{context, layout.pattern, entries.entry_block, type}.with_new_values();
  sum_along(layout.routes, view, sum);
  return sum;
}

GpuCsr reassemble(const GpuCsr& previous, const Entries& entries) {
  const ScopedTimer timer(timeline_of(*previous.context), MatrixWork::assembly);
  if (previous.block != entries.entry_block) {
    return with_block(reassemble(with_block(previous, entries.entry_block), entries), previous.block);
  }
  const EntryView view = view_of(entries.runs.front());
  GpuCsr sum = previous.with_new_values();
  if (sum_along_old_routes(view, sum)) return sum;
  sum.routes = find_routes(sum, view);
  if (sum.routes) {
    sum_along(*sum.routes, view, sum);
    return sum;
  }
  sum = {};
  return assemble(previous.context, previous.type, entries);
}

}  // namespace lacuna::detail
