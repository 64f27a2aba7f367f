#include "sparse/assembly/running_sum.hpp"

#include "core/bytes.hpp"
#include "core/timeline.hpp"
#include "sparse/algebra/convert.hpp"

namespace lacuna::detail {
namespace {

/// Copies of some entries.
template <class T>
class EntryCopies {
 public:
  EntryCopies(ContextState& context, std::int64_t most, int area)
      : value_bytes_(area * static_cast<int>(sizeof(T))),
        storage_(context.memory(), most * stride(), assembling, Contents::undefined) {}

  void add(int row, int column, const void* value) {
    std::byte* const entry = storage_.data() + count_++ * stride();
    std::memcpy(entry, std::array{row, column}.data(), entry_value_offset);
    std::memcpy(entry + entry_value_offset, value, value_bytes_);
  }

  void add_to(SlabSums<T>& slabs) const { slabs.add(std::array{packed_run(storage_.data(), stride(), count_)}); }

 private:
  [[nodiscard]] int stride() const { return entry_value_offset + value_bytes_; }

  int value_bytes_;
  Allocation storage_;
  std::int64_t count_ = 0;
};

/// Writes each entry's slot, or -1. The lanes of a gang write the same entry of neighboring elements, which in a
/// regular mesh has the same place in its row. So that place is tried before a search.
void find_slots(const Pattern& pattern, const EntryRun run, std::int64_t* slots) {
  const std::int64_t* const offsets = pattern.offsets();
  const int* const indices = pattern.indices();
  std::int64_t place = 0;
  for (int k = 0; k < run.count; ++k) {
    const int row = row_at(run, k);
    std::int64_t slot = offsets[row] + place;
    if (slot >= offsets[row + 1] || indices[slot] != column_at(run, k)) {
      slot = pattern.find(row, column_at(run, k));
      place = std::max<std::int64_t>(slot - offsets[row], 0);
    }
    slots[k] = slot;
  }
}

/// `sum` in the blocks of `previous`, and on its pattern if that has room.
template <class T>
Csr<T> fitted_to(const Csr<T>& previous, const Csr<T>& sum) {
  if (previous.block != sum.block) return with_block(fitted_to(with_block(previous, sum.block), sum), previous.block);
  return on_pattern(sum, owned_pattern(previous)).value_or(sum);
}

}  // namespace

template <class T>
void RunningSum<T>::add(std::span<const EntrySegment> segments) {
  const ScopedTimer timer(timeline_of(context()), MatrixWork::assembly);
  const int stride = entry_value_offset + known_.area() * static_cast<int>(sizeof(T));
  std::vector<EntryRun> runs;
  runs.reserve(segments.size());
  for (const EntrySegment& segment : segments)
    runs.push_back(packed_run(segment.storage.data(), stride, segment.count));
  if (!known_.pattern) return slabs_.add(runs);
  if (!known_.values) {
    has_entry_ = {context().memory(), known_.pattern->size(), assembling, Contents::zeros};
    known_ = Csr<T>::allocate(known_.context, known_.pattern, known_.block);
    // All threads share the wait for fresh pages here. A later batch of entries would meet only one page at a time.
    zero_bytes(context(), reinterpret_cast<std::byte*>(known_.values.get()), known_.size() * sizeof(T));
  }

  const EntryPieces pieces(runs);
  Buffer<std::int64_t> slots(context().memory(), pieces.entries(), assembling);
  std::atomic<std::int64_t> outside = 0;
  for_each_piece(context(), pieces, [&, &pattern = *known_.pattern](int piece, const EntryRun run) {
    const std::span found(slots.data() + pieces.entries_before(piece), run.count);
    find_slots(pattern, run, found.data());
    if (const auto missing = std::ranges::count(found, -1); missing > 0) outside += missing;
  });
  if (outside > 0) add_outside_pattern(pieces, slots, outside);
  add_in_place(pieces, slots);
}

template <class T>
void RunningSum<T>::add_outside_pattern(const EntryPieces& pieces, const Buffer<std::int64_t>& slots,
                                        std::int64_t count) {
  EntryCopies<T> copies(context(), count, known_.area());
  const std::int64_t* slot = slots.data();
  for (int piece = 0; piece < pieces.count(); ++piece) {
    const EntryRun run = pieces[piece];
    for (int k = 0; k < run.count; ++k) {
      if (*slot++ < 0) copies.add(row_at(run, k), column_at(run, k), skip(run, k).values);
    }
  }
  copies.add_to(slabs_);
}

/// The slots are dealt to the threads in stripes, and each thread meets its entries in their order.
template <class T>
void RunningSum<T>::add_in_place(const EntryPieces& pieces, const Buffer<std::int64_t>& slots) {
  constexpr int stripe_bits = 10;
  constexpr std::int64_t entries_a_thread = 1 << 11;
  const auto wanted = std::clamp<std::int64_t>(slots.size() / entries_a_thread, 1, context().threads());
  const auto parts = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
  with_constant_block(known_.block, [&](auto size) {
    constexpr int area = size * size;
    context().parallel_for(parts, 1, [&](std::int64_t first_part, std::int64_t end_part) {
      T* const sums = known_.values.get();
      bool* const has_entry = has_entry_.data();
      const std::int64_t* next = slots.data();
      for (int piece = 0; piece < pieces.count(); ++piece) {
        const EntryRun run = pieces[piece];
        for (int k = 0; k < run.count; ++k) {
          const std::int64_t slot = *next++;
          const std::int64_t part = (slot >> stripe_bits) & (parts - 1);
          if (slot < 0 || part < first_part || part >= end_part) continue;
          std::array<T, area> value;
          std::memcpy(value.data(), skip(run, k).values, sizeof(value));
          for (int i = 0; i < area; ++i) sums[slot * area + i] += value[i];
          has_entry[slot] = true;
        }
      }
    });
  });
}

/// Whether `known_` has every entry, and no position that the result should lack.
template <class T>
bool RunningSum<T>::is_complete(const Csr<T>* previous) const {
  if (!known_.values || !slabs_.is_empty()) return false;
  if (previous != nullptr && previous->block == known_.block && *previous->pattern == *known_.pattern) return true;
  return std::ranges::count(has_entry_, false) == 0;
}

template <class T>
void RunningSum<T>::move_to_slabs() {
  constexpr std::int64_t slots_a_step = 1 << 14;
  const Pattern& pattern = *known_.pattern;
  int row = 0;
  for (std::int64_t first = 0; first < pattern.size(); first += slots_a_step) {
    const std::int64_t end = std::min(first + slots_a_step, pattern.size());
    EntryCopies<T> copies(context(), end - first, known_.area());
    for (std::int64_t slot = first; slot < end; ++slot) {
      while (pattern.offsets()[row + 1] <= slot) ++row;
      if (has_entry_[slot]) copies.add(row, pattern.indices()[slot], known_.at(slot));
    }
    copies.add_to(slabs_);
    std::fill(has_entry_.data() + first, has_entry_.data() + end, false);
    std::fill(known_.at(first), known_.at(end), T{0});
  }
}

template <class T>
void RunningSum<T>::take_from_slabs() {
  known_.pattern.reset();
  known_.values.reset();
  has_entry_ = {};
  Csr<T> sum = slabs_.total();
  has_entry_ = {context().memory(), sum.pattern->size(), assembling};
  std::ranges::fill(has_entry_, true);
  known_ = std::move(sum);
  slabs_.clear();
}

template <class T>
Csr<T> RunningSum<T>::finish(const Csr<T>* previous) {
  const ScopedTimer timer(timeline_of(context()), MatrixWork::assembly);
  if (!is_complete(previous)) {
    if (known_.values) move_to_slabs();
    take_from_slabs();
  }
  Csr<T> result = previous != nullptr ? fitted_to(*previous, known_) : known_;
  if (result.block == known_.block) known_.pattern = result.pattern;
  known_.values.reset();
  has_entry_ = {};
  return result;
}

template class RunningSum<float>;
template class RunningSum<double>;

}  // namespace lacuna::detail
