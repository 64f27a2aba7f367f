#include "sparse/assembly/assemble.hpp"

#include <tbb/parallel_pipeline.h>
#include <tbb/spin_mutex.h>

#include <deque>
#include <mutex>

#include "core/timeline.hpp"
#include "sparse/assembly/band_sort.hpp"
#include "sparse/assembly/band_table.hpp"

namespace lacuna::detail {
namespace {

/// One band on its way into a matrix. Both ways of summing it give the same bits.
template <class T>
class BandJob {
 public:
  BandJob(ContextState& context, int columns, int block)
      : table_(context, columns, block), gatherer_(context, block), sort_(context) {}

  void prepare(const EntryPieces& pieces, const EntryBands& bands, int index) {
    const std::optional<std::int64_t> in_table = table_.prepare(pieces, bands, index);
    is_in_table_ = in_table.has_value();
    if (!in_table) band_ = gatherer_.gather(pieces, bands, index);
    slots = in_table ? *in_table : sort_.prepare(band_);
  }

  void write(const BandOutput<T>& output) { is_in_table_ ? table_.write(output) : sort_.write(band_, output); }

  std::int64_t slots = 0;
  std::int64_t first_slot = 0;

 private:
  BandTable<T> table_;
  BandGatherer<T> gatherer_;
  BandSort<T> sort_;
  Band<T> band_;
  bool is_in_table_ = false;
};

/// The jobs that no band is using. The last to finish is the first to be used again, as its memory is in cache.
template <class T>
class IdleJobs {
 public:
  IdleJobs(ContextState& context, int count, int columns, int block) {
    for (int k = 0; k < count; ++k) idle_.push_back(&jobs_.emplace_back(context, columns, block));
  }

  BandJob<T>* take() {
    const std::scoped_lock lock(mutex_);
    BandJob<T>* job = idle_.back();
    idle_.pop_back();
    return job;
  }

  void give_back(BandJob<T>* job) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(job);
  }

 private:
  std::deque<BandJob<T>> jobs_;
  tbb::spin_mutex mutex_;
  std::vector<BandJob<T>*> idle_;
};

/// Threads that reach a fresh huge page together all wait for the system to clear it. So the thread that writes the
/// start of a page asks for a later page, while the other threads go on.
template <class T>
void supply_ahead(const Buffer<T>& buffer, std::int64_t first, std::int64_t count) {
  constexpr std::int64_t page = huge_page_bytes / sizeof(T);
  constexpr std::int64_t lead = 2 * page;
  const std::int64_t begin = round_up(std::max<std::int64_t>(first, 1), page) + lead;
  const std::int64_t end = std::min(round_up(first + count, page) + lead, buffer.size());
  if (begin < end) buffer.supply(begin, end - begin);
}

/// Bands are prepared in parallel, take their slots in order, and are then written in parallel while still in cache.
/// Returns the number of slots.
template <class T>
std::int64_t stream_bands(ContextState& context, const EntryPieces& pieces, const EntryBands& bands, int block,
                          Pattern& pattern, Buffer<int>& indices, Buffer<T>& values) {
  using Job = BandJob<T>;
  const int in_flight = std::clamp(2 * context.threads() - 1, 1, std::max(bands.count(), 1));
  IdleJobs<T> jobs(context, in_flight, pattern.columns(), block);

  int next_band = 0;
  std::int64_t slots = 0;
  const auto start = [&](tbb::flow_control& flow) {
    if (next_band >= bands.count()) flow.stop();
    return next_band++;
  };
  const auto prepare = [&](int band) {
    Job* job = jobs.take();
    job->prepare(pieces, bands, band);
    return job;
  };
  const auto take_slots = [&](Job* job) {
    job->first_slot = std::exchange(slots, slots + job->slots);
    return job;
  };
  const auto finish = [&, area = block * block](Job* job) {
    job->write({pattern, indices.data() + job->first_slot, values.data() + job->first_slot * area});
    supply_ahead(indices, job->first_slot, job->slots);
    supply_ahead(values, job->first_slot * area, job->slots * area);
    jobs.give_back(job);
  };

  using enum tbb::filter_mode;
  context.execute([&] {
    tbb::parallel_pipeline(in_flight, tbb::make_filter<void, int>(serial_in_order, start) &
                                          tbb::make_filter<int, Job*>(parallel, prepare) &
                                          tbb::make_filter<Job*, Job*>(serial_in_order, take_slots) &
                                          tbb::make_filter<Job*, void>(parallel, finish));
  });
  return slots;
}

}  // namespace

template <class T>
Csr<T> assemble(const std::shared_ptr<ContextState>& context, const Entries& entries) {
  const ScopedTimer timer(timeline_of(*context), MatrixWork::assembly);
  const EntryPieces pieces(entries.runs);
  const EntryBands bands(*context, pieces, entries.rows, entries.columns);
  const auto pattern = std::make_shared<Pattern>(*context, entries.rows, entries.columns);

  // Room for every entry saves a pass to count positions. The part that duplicates leave unused is barely touched.
  const int area = entries.entry_block * entries.entry_block;
  const std::int64_t most_slots = std::min(bands.entries(), std::int64_t{entries.rows} * entries.columns);
  Buffer<int> indices(context->memory(), most_slots, "a matrix");
  const auto values = std::make_shared<Buffer<T>>(context->memory(), most_slots * area, "a matrix");
  const std::int64_t slots = stream_bands<T>(*context, pieces, bands, entries.entry_block, *pattern, indices, *values);
  indices.shrink(slots, "a matrix");
  values->shrink(slots * area, "a matrix");
  pattern->adopt(std::move(indices));
  return {context, pattern, entries.entry_block, {values, values->data()}};
}

template Csr<float> assemble(const std::shared_ptr<ContextState>&, const Entries&);
template Csr<double> assemble(const std::shared_ptr<ContextState>&, const Entries&);

}  // namespace lacuna::detail
