#include "snode/storage/hash_table.hpp"

#include <algorithm>
#include <mutex>

namespace lacuna::detail {

HashTable::HashTable(int axes, std::shared_ptr<MemoryBudget> budget) : axes_(axes), budget_(std::move(budget)) {
  grow();
}

std::uint64_t HashTable::home(const View& view, const Cell& cell) const { return scramble(cell, axes_) & view.last; }

std::pair<HashTable::Entry*, BlockNumber> HashTable::probe(const View& view, const Cell& cell) const {
  for (std::uint64_t position = home(view, cell);; position = (position + 1) & view.last) {
    Entry& entry = view.entries[position];
    const BlockNumber block = std::atomic_ref(entry.block).load(std::memory_order_acquire);
    if (block == 0 || entry.cell == cell) return {&entry, block};
  }
}

BlockNumber HashTable::find(const Cell& cell) const {
  return probe(*view_.load(std::memory_order_acquire), cell).second;
}

BlockNumber HashTable::insert(const Cell& cell, BlockNumber block, BlockNumber first_own) {
  const std::scoped_lock lock(mutex_);
  if (2 * (count_ + 1) > std::ssize(entries())) grow();
  const auto [entry, current] = probe(*view_, cell);
  if (current >= first_own) return current;
  if (current == 0) {
    entry->cell = cell;
    ++count_;
  }
  std::atomic_ref(entry->block).store(block, std::memory_order_release);
  return block;
}

/// Later entries of the run move back into the gap, so there are no tombstones (Knuth's Algorithm 6.4 R).
void HashTable::erase(const Cell& cell) {
  const View& view = *view_;
  const auto [entry, block] = probe(view, cell);
  if (block == 0) return;
  std::uint64_t gap = entry - view.entries;
  for (std::uint64_t next = (gap + 1) & view.last; view.entries[next].block != 0; next = (next + 1) & view.last) {
    const bool probes_past_gap =
        ((next - home(view, view.entries[next].cell)) & view.last) >= ((next - gap) & view.last);
    if (!probes_past_gap) continue;
    view.entries[gap] = view.entries[next];
    gap = next;
  }
  view.entries[gap] = {};
  --count_;
}

void HashTable::clear() {
  generations_.erase(generations_.begin(), generations_.end() - 1);
  if (std::exchange(count_, 0) > 0) std::ranges::fill(generations_.back().entries, Entry{});
}

std::int64_t HashTable::bytes_held() const {
  const std::scoped_lock lock(mutex_);
  std::int64_t bytes = 0;
  for (const Generation& generation : generations_) bytes += generation.entries.bytes();
  return bytes;
}

void HashTable::grow() {
  constexpr std::int64_t first_size = 64;
  const std::span<const Entry> old = generations_.empty() ? std::span<const Entry>() : entries();
  Buffer<Entry> larger(budget_, std::max(2 * std::ssize(old), first_size), "growing a tree", Contents::zeros);
  auto view = std::make_unique<View>(View{larger.data(), static_cast<std::uint64_t>(larger.size() - 1)});
  for (const Entry& entry : old) {
    if (entry.block != 0) *probe(*view, entry.cell).first = entry;
  }
  generations_.push_back({std::move(larger), std::move(view)});
  view_.store(generations_.back().view.get(), std::memory_order_release);
}

}  // namespace lacuna::detail
