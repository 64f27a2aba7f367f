#include "sparse/assembly/slab_sums.hpp"

#include "core/bytes.hpp"
#include "sparse/assembly/entry_bands.hpp"

namespace lacuna::detail {
namespace {

constexpr int most_slabs = 64;

int slab_shift(int rows) {
  int shift = 8;
  while (divide_up(rows, std::int64_t{1} << shift) > most_slabs) ++shift;
  return shift;
}

/// A number for each slab.
using SlabCounts = std::array<std::int64_t, most_slabs>;

std::vector<SlabCounts> count_by_slab(ContextState& context, const EntryPieces& pieces, int shift) {
  std::vector<SlabCounts> counts(pieces.count());
  for_each_piece(context, pieces, [&](int piece, const EntryRun run) {
    for (int k = 0; k < run.count; ++k) ++counts[piece][row_at(run, k) >> shift];
  });
  return counts;
}

}  // namespace

template <class T>
SlabSums<T>::SlabSums(std::shared_ptr<ContextState> context, int rows, int columns, int block)
    : context_(std::move(context)),
      rows_(rows),
      columns_(columns),
      block_(block),
      shift_(slab_shift(rows)),
      slabs_(divide_up(rows, std::int64_t{1} << shift_)) {}

template <class T>
int SlabSums<T>::top(int slab) const {
  return static_cast<int>(std::min<std::int64_t>(std::int64_t{slab} << shift_, rows_));
}

template <class T>
std::int64_t SlabSums<T>::summed_bytes() const {
  std::int64_t slots = 0;
  for (const Slab& slab : slabs_) slots += slab.slots;
  return slots * (value_bytes() + std::int64_t{sizeof(int)});
}

/// A counting sort by slab.
template <class T>
void SlabSums<T>::add(std::span<const EntryRun> runs) {
  constexpr std::int64_t least_waiting_bytes = 1 << 20;
  if (waiting_bytes_ > std::max(summed_bytes() / 2, least_waiting_bytes)) sum_waiting();
  const EntryPieces pieces(runs);
  if (pieces.count() == 0) return;

  std::vector<SlabCounts> cursors = count_by_slab(*context_, pieces, shift_);
  std::vector<std::int64_t> starts{0};
  for (int slab = 0; slab < std::ssize(slabs_); ++slab) {
    std::int64_t next = starts.back();
    for (SlabCounts& cursor : cursors) cursor[slab] = std::exchange(next, next + cursor[slab]);
    starts.push_back(next);
  }
  const int stride = entry_value_offset + value_bytes();
  std::byte* const sorted =
      waiting_.emplace_back(context_->memory(), starts.back() * stride, assembling, Contents::undefined).data();
  waiting_bytes_ += waiting_.back().bytes();
  with_constant_block(block_, [&](auto size) {
    for_each_piece(*context_, pieces, [&](int piece, const EntryRun run) {
      for (int k = 0; k < run.count; ++k) {
        const int slab = row_at(run, k) >> shift_;
        const std::array position{row_at(run, k) - (slab << shift_), column_at(run, k)};
        std::byte* const entry = sorted + cursors[piece][slab]++ * stride;
        std::memcpy(entry, position.data(), entry_value_offset);
        std::memcpy(entry + entry_value_offset, skip(run, k).values, sizeof(T) * size * size);
      }
    });
  });
  for (int slab = 0; slab < std::ssize(slabs_); ++slab) {
    const std::int64_t count = starts[slab + 1] - starts[slab];
    if (count > 0) slabs_[slab].waiting.push_back(packed_run(sorted + starts[slab] * stride, stride, count));
  }
}

template <class T>
void SlabSums<T>::sum_waiting() {
  for (int slab = 0; slab < std::ssize(slabs_); ++slab) {
    if (!slabs_[slab].waiting.empty()) sum_slab(slabs_[slab], top(slab + 1) - top(slab));
  }
  waiting_.clear();
  waiting_bytes_ = 0;
}

/// The sums so far go first, as entries.
template <class T>
void SlabSums<T>::sum_slab(Slab& slab, int rows) {
  std::vector<EntryRun> runs;
  Buffer<int> row_indices(context_->memory(), slab.slots, assembling);
  if (slab.pattern) {
    const std::int64_t* const offsets = slab.pattern->offsets() + slab.first_row;
    int* next = row_indices.data();
    for (int row = 0; row < rows; ++row) next = std::fill_n(next, offsets[row + 1] - offsets[row], row);
    runs.push_back({row_indices.data(), slab.pattern->indices() + offsets[0], slab.sums.get(), sizeof(int),
                    value_bytes(), slab.slots});
  }
  runs.insert(runs.end(), slab.waiting.begin(), slab.waiting.end());
  const Csr<T> sum = assemble<T>(context_, {runs, rows, columns_, block_});
  slab = {sum.pattern, 0, sum.values, sum.pattern->size()};
}

template <class T>
std::shared_ptr<const Pattern> SlabSums<T>::join_patterns() const {
  return make_pattern(*context_, rows_, columns_, [&](int row, const auto& emit) {
    const Slab& slab = slabs_[row >> shift_];
    if (slab.pattern) std::ranges::for_each(slab.pattern->row(slab.first_row + row - top(row >> shift_)), emit);
  });
}

/// The slabs give up their own patterns before the values are copied, which keeps the peak under twice the result.
template <class T>
Csr<T> SlabSums<T>::total() {
  sum_waiting();
  const std::shared_ptr<const Pattern> pattern = join_patterns();
  for (int slab = 0; slab < std::ssize(slabs_); ++slab) {
    slabs_[slab].pattern = pattern;
    slabs_[slab].first_row = top(slab);
  }
  auto sum = Csr<T>::allocate(context_, pattern, block_);
  for (Slab& slab : slabs_) {
    T* const place = sum.at(pattern->offsets()[slab.first_row]);
    copy_bytes(*context_, reinterpret_cast<std::byte*>(place), reinterpret_cast<const std::byte*>(slab.sums.get()),
               slab.slots * value_bytes());
    slab.sums = {sum.values, place};
  }
  return sum;
}

template <class T>
void SlabSums<T>::clear() {
  std::ranges::fill(slabs_, Slab{});
  waiting_.clear();
  waiting_bytes_ = 0;
}

template class SlabSums<float>;
template class SlabSums<double>;

}  // namespace lacuna::detail
