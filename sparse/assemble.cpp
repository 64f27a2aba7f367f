#include "sparse/assemble.hpp"

#include <tbb/parallel_pipeline.h>

#include "sparse/sorted_band.hpp"

namespace lacuna::detail {
namespace {

/// Bands are sorted in parallel, take their slots in order, and are then written in parallel while still in cache.
/// Calls `write(sorted band, its first slot)`, and returns the number of slots.
template <class Write>
std::int64_t stream_bands(ContextState& context, const EntryPieces& pieces, const EntryBands& bands,
                          const Write& write) {
  struct Job {
    SortedBand sorted;
    int band = 0;
    std::int64_t first_slot = 0;
  };
  const int in_flight = std::clamp(2 * context.threads() - 1, 1, std::max(bands.count(), 1));
  std::vector<Job> jobs;
  jobs.reserve(in_flight);
  for (int k = 0; k < in_flight; ++k) jobs.push_back({SortedBand(context)});

  int next_band = 0;
  std::int64_t slots = 0;
  const auto start = [&](tbb::flow_control& flow) {
    Job* job = &jobs[next_band % in_flight];
    if (next_band == bands.count()) {
      flow.stop();
    } else {
      job->band = next_band++;
    }
    return job;
  };
  const auto sort = [&](Job* job) {
    job->sorted.sort(pieces, bands, job->band);
    return job;
  };
  const auto take_slots = [&](Job* job) {
    job->first_slot = std::exchange(slots, slots + job->sorted.positions());
    return job;
  };
  const auto finish = [&](Job* job) {
    write(job->sorted, job->first_slot);
    return job;
  };
  // Jobs leave in order, so the one that a new band reuses is free.
  const auto leave = [](Job* /*job*/) {};

  using enum tbb::filter_mode;
  context.execute([&] {
    tbb::parallel_pipeline(in_flight, tbb::make_filter<void, Job*>(serial_in_order, start) &
                                          tbb::make_filter<Job*, Job*>(parallel, sort) &
                                          tbb::make_filter<Job*, Job*>(serial_in_order, take_slots) &
                                          tbb::make_filter<Job*, Job*>(parallel, finish) &
                                          tbb::make_filter<Job*, void>(serial_in_order, leave));
  });
  return slots;
}

}  // namespace

template <class T>
Csr<T> assemble(const std::shared_ptr<ContextState>& context, const Entries& entries) {
  const EntryPieces pieces(entries.runs);
  const EntryBands bands(*context, pieces, entries.rows, entries.columns);
  const auto pattern = std::make_shared<Pattern>(*context, entries.rows, entries.columns);

  // Room for every entry saves a pass to count positions. What duplicates leave over is never touched.
  const int area = entries.entry_block * entries.entry_block;
  const std::int64_t most_slots = std::min(bands.entries(), std::int64_t{entries.rows} * entries.columns);
  Buffer<int> indices(context->memory(), most_slots, "a matrix");
  const auto values = std::make_shared<Buffer<T>>(context->memory(), most_slots * area, "a matrix");
  const std::int64_t slots = stream_bands(*context, pieces, bands, [&](const SortedBand& band, std::int64_t slot) {
    band.sum(entries.entry_block, *pattern, indices.data() + slot, values->data() + slot * area);
  });
  indices.shrink(slots, "a matrix");
  values->shrink(slots * area, "a matrix");
  pattern->adopt(std::move(indices));
  return {context, pattern, entries.entry_block, {values, values->data()}};
}

template Csr<float> assemble(const std::shared_ptr<ContextState>&, const Entries&);
template Csr<double> assemble(const std::shared_ptr<ContextState>&, const Entries&);

}  // namespace lacuna::detail
