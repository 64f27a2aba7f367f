#include "sparse/assembly/assemble.hpp"

#include <tbb/parallel_pipeline.h>

#include "sparse/assembly/band_sort.hpp"
#include "sparse/assembly/band_table.hpp"

namespace lacuna::detail {
namespace {

/// One band on its way into a matrix. Both ways of summing it give the same bits.
template <class T>
class BandJob {
 public:
  BandJob(ContextState& context, int block) : gatherer_(context, block), table_(context), sort_(context) {}

  void prepare(const EntryPieces& pieces, const EntryBands& bands) {
    band_ = gatherer_.gather(pieces, bands, index);
    const std::optional<std::int64_t> in_table = table_.prepare(band_);
    is_in_table_ = in_table.has_value();
    slots = in_table ? *in_table : sort_.prepare(band_);
  }

  void write(const BandOutput<T>& matrix) {
    const BandOutput<T> own{matrix.pattern, matrix.columns + first_slot,
                            matrix.sums + first_slot * band_.block * band_.block};
    is_in_table_ ? table_.write(band_, own) : sort_.write(band_, own);
  }

  int index = 0;
  std::int64_t slots = 0;
  std::int64_t first_slot = 0;

 private:
  BandGatherer<T> gatherer_;
  BandTable<T> table_;
  BandSort<T> sort_;
  Band<T> band_;
  bool is_in_table_ = false;
};

/// Bands are prepared in parallel, take their slots in order, and are then written in parallel while still in cache.
/// Returns the number of slots.
template <class T>
std::int64_t stream_bands(ContextState& context, const EntryPieces& pieces, const EntryBands& bands, int block,
                          const BandOutput<T>& output) {
  using Job = BandJob<T>;
  const int in_flight = std::clamp(2 * context.threads() - 1, 1, std::max(bands.count(), 1));
  std::vector<Job> jobs;
  jobs.reserve(in_flight);
  for (int k = 0; k < in_flight; ++k) jobs.emplace_back(context, block);

  int next_band = 0;
  std::int64_t slots = 0;
  const auto start = [&](tbb::flow_control& flow) {
    Job* job = &jobs[next_band % in_flight];
    if (next_band == bands.count()) {
      flow.stop();
    } else {
      job->index = next_band++;
    }
    return job;
  };
  const auto prepare = [&](Job* job) {
    job->prepare(pieces, bands);
    return job;
  };
  const auto take_slots = [&](Job* job) {
    job->first_slot = std::exchange(slots, slots + job->slots);
    return job;
  };
  const auto finish = [&](Job* job) {
    job->write(output);
    return job;
  };
  // Jobs leave in order, so the one that a new band reuses is free.
  const auto leave = [](Job* /*job*/) {};

  using enum tbb::filter_mode;
  context.execute([&] {
    tbb::parallel_pipeline(in_flight, tbb::make_filter<void, Job*>(serial_in_order, start) &
                                          tbb::make_filter<Job*, Job*>(parallel, prepare) &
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
  const std::int64_t slots =
      stream_bands<T>(*context, pieces, bands, entries.entry_block, {*pattern, indices.data(), values->data()});
  indices.shrink(slots, "a matrix");
  values->shrink(slots * area, "a matrix");
  pattern->adopt(std::move(indices));
  return {context, pattern, entries.entry_block, {values, values->data()}};
}

template Csr<float> assemble(const std::shared_ptr<ContextState>&, const Entries&);
template Csr<double> assemble(const std::shared_ptr<ContextState>&, const Entries&);

}  // namespace lacuna::detail
