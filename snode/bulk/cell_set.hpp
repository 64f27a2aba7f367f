// Every bulk operation works out a set of cells apart from any layout, and only then changes the tree. So it reads no
// half-changed state, and its result does not depend on the number of threads.
#pragma once

#include <cstring>
#include <functional>
#include <mutex>
#include <vector>

#include "core/context_state.hpp"
#include "snode/bulk/brick.hpp"

namespace lacuna::detail {

/// A set of cells that never changes, as bricks in a hash table. Making a set may throw MemoryError.
class CellSet {
 public:
  class Builder;
  using Produce = std::function<void(std::int64_t, Builder&)>;

  /// The union of all that `produce(n, builder)` adds, for each n below `count`, in parallel.
  CellSet(ContextState& context, const BrickShape& shape, std::int64_t count, std::int64_t grain,
          const Produce& produce);

  [[nodiscard]] const BrickShape& shape() const { return shape_; }
  [[nodiscard]] bool empty() const { return batches_.empty(); }

  [[nodiscard]] BrickMask mask_at(const Cell& key) const {
    for (std::uint64_t position = home(key);; position = next(position)) {
      const Brick* brick = table_[position].brick;
      if (brick == nullptr) return {};
      if (same(brick->key, key)) return brick->mask;
    }
  }

  /// Calls `visit(brick)` once for each brick that has a cell, in parallel.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_batch([&](std::span<const Brick> bricks) { for_each_in(bricks, visit); });
  }

  /// Calls `visit(bricks)` in parallel, for runs of bricks that together have all the cells. Some bricks are empty.
  template <class Visit>
  void for_each_batch(Visit visit) const {
    context_->parallel_for(std::ssize(batches_), 1, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t batch = begin; batch < end; ++batch) visit(bricks_of(batch));
    });
  }

  /// Like `for_each`, but on this thread.
  template <class Visit>
  void for_each_in_turn(Visit visit) const {
    for (std::int64_t batch = 0; batch < std::ssize(batches_); ++batch) for_each_in(bricks_of(batch), visit);
  }

  /// The union of all that `produce(brick, builder)` adds.
  template <class ProduceFrom>
  [[nodiscard]] CellSet transform(ProduceFrom produce) const {
    return {*context_, shape_, std::ssize(batches_), 1, [&](std::int64_t batch, Builder& builder) {
              for_each_in(bricks_of(batch), [&](const Brick& brick) { produce(brick, builder); });
            }};
  }

  [[nodiscard]] CellSet operator&(const CellSet& other) const;
  [[nodiscard]] CellSet operator-(const CellSet& other) const;

 private:
  struct Slot {
    Brick* brick;
  };

  static bool same(const Cell& a, const Cell& b) { return std::memcmp(&a, &b, sizeof(Cell)) == 0; }

  /// Only the high bits are well mixed.
  static std::uint64_t hash(const Cell& key) {
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(key);
    const std::uint64_t sum = halves[0] * 0x9e37'79b9'7f4a'7c15 + halves[1] * 0xc2b2'ae3d'27d4'eb4f;
    return (sum ^ sum >> 32) * 0x2545'f491'4f6c'dd1d;
  }

  [[nodiscard]] std::uint64_t home(const Cell& key) const { return hash(key) >> table_shift_; }
  [[nodiscard]] std::uint64_t next(std::uint64_t position) const { return (position + 1) & (table_.size() - 1); }

  [[nodiscard]] std::span<const Brick> bricks_of(std::int64_t batch) const {
    return {batches_[batch].begin(), batches_[batch].end()};
  }

  template <class Visit>
  static void for_each_in(std::span<const Brick> bricks, const Visit& visit) {
    for (const Brick& brick : bricks) {
      if (brick.mask.any()) visit(brick);
    }
  }

  void build_table();
  void enter(Brick& brick);

  ContextState* context_;
  BrickShape shape_;
  std::vector<Buffer<Brick>> batches_;  // a brick that repeats another's key is left empty
  Buffer<Slot> table_;
  int table_shift_ = 0;
};

/// Collects one thread's bricks. The builder merges most bricks that repeat a recent key, and the set merges the rest.
class CellSet::Builder {
 public:
  void add(const Cell& key, const BrickMask& mask) {
    if (!mask.any()) return;
    std::uint16_t& position = recent_[hash(key) >> (Bits::word_bits - recent_bits)];
    if (position < count_ && same(batch_[position].key, key)) {
      batch_[position].mask = batch_[position].mask | mask;
      return;
    }
    if (count_ == batch_.size()) start_batch();
    position = count_;
    batch_[count_++] = {key, mask};
  }

 private:
  friend CellSet;
  static constexpr int recent_bits = 12;

  Builder(CellSet& set, std::mutex& mutex) : set_(set), mutex_(mutex) {}
  void start_batch();
  void finish_batch();

  CellSet& set_;
  std::mutex& mutex_;
  Buffer<Brick> batch_;
  int count_ = 0;
  std::array<std::uint16_t, 1 << recent_bits> recent_{};
};

}  // namespace lacuna::detail
