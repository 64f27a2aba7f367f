#include "snode/bulk/cell_set.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view purpose = "a set of cells";

/// One task's worth, which stays in the second-level cache.
constexpr int batch_bricks = 1024;

}  // namespace

CellSet::CellSet(ContextState& context, const BrickShape& shape, std::int64_t count, std::int64_t grain,
                 const Produce& produce)
    : context_(&context), shape_(shape) {
  std::mutex mutex;
  context.parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    Builder builder(*this, mutex);
    for (std::int64_t item = begin; item < end; ++item) produce(item, builder);
    builder.finish_batch();
  });
  build_table();
}

CellSet CellSet::operator&(const CellSet& other) const {
  return transform(
      [&](const Brick& brick, Builder& result) { result.add(brick.key, brick.mask & other.mask_at(brick.key)); });
}

CellSet CellSet::operator-(const CellSet& other) const {
  return transform(
      [&](const Brick& brick, Builder& result) { result.add(brick.key, brick.mask & ~other.mask_at(brick.key)); });
}

void CellSet::build_table() {
  std::uint64_t bricks = 1;
  for (const Buffer<Brick>& batch : batches_) bricks += batch.size();
  const int bits = std::bit_width(2 * bricks);
  table_ = {context_->memory(), std::int64_t{1} << bits, purpose, Contents::zeros};
  table_shift_ = Bits::word_bits - bits;
  context_->parallel_for(std::ssize(batches_), 1, [&](std::int64_t begin, std::int64_t end) {
    for (Buffer<Brick>& batch : std::span(batches_).subspan(begin, end - begin)) {
      for (Brick& brick : batch) enter(brick);
    }
  });
}

/// The first brick with a key takes its place in the table, and later ones hand their cells to it.
void CellSet::enter(Brick& brick) {
  for (std::uint64_t position = home(brick.key);; position = next(position)) {
    Brick* holder = nullptr;
    if (std::atomic_ref(table_[position].brick).compare_exchange_strong(holder, &brick, std::memory_order_relaxed))
      return;
    if (!same(holder->key, brick.key)) continue;
    const Bits merged(holder->mask.words.data(), 0);
    for (int word = 0; word < BrickMask::word_count; ++word) merged.set(word * Bits::word_bits, brick.mask.words[word]);
    brick.mask = {};
    return;
  }
}

void CellSet::Builder::start_batch() {
  finish_batch();
  batch_ = {set_.context_->memory(), batch_bricks, purpose};
}

void CellSet::Builder::finish_batch() {
  if (count_ == 0) return;
  batch_.shrink(std::exchange(count_, 0), purpose);
  const std::scoped_lock lock(mutex_);
  set_.batches_.push_back(std::move(batch_));
}

}  // namespace lacuna::detail
