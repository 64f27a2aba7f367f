#include "runtime/cpu/long_sums.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace lacuna::detail {

void LongSums::begin(const std::shared_ptr<MemoryBudget>& budget, std::int64_t iterations, std::int64_t windows,
                     bool adds_in_place) {
  constexpr std::int64_t shortest_opening = 16;
  constexpr std::int64_t longest_opening = 256;
  constexpr std::int64_t hashes_a_look = 16;
  if (budget_ != budget) budget_ = budget;
  random_.seed();
  takes_looks_ = adds_in_place;
  repeated_looks_ = 0;
  const std::int64_t looks_a_window = iterations / additions_a_look;
  opening_left_ = looks_a_window == 0 ? 0 : windows * std::clamp(looks_a_window / 4, shortest_opening, longest_opening);
  additions_left = opening_left_ > 0 ? 0 : additions_a_look;
  marks_.clear();
  marked_windows_ =
      std::clamp<std::int64_t>(saturating_product(looks_a_window, windows * hashes_a_look), 1 << 15, 1 << 22);
}

bool LongSums::restart_timer(int lanes) {
  const bool is_opening = opening_left_ > 0;
  opening_left_ -= lanes;
  const int mean = 2 * (takes_looks_ ? additions_a_look : additions_a_drain);
  additions_left = opening_left_ > 0 ? 0 : mean / 2 + choose(mean);
  return is_opening;
}

bool LongSums::set_mark(std::uint64_t window, Mark mark) {
  if (marks_.empty()) marks_.assign(marked_windows_ * mark_count, false);
  auto bit = marks_[(LongSum::hash(window) * marked_windows_ >> 32) * mark_count + mark];
  const bool was_set = bit;
  bit = true;
  return was_set;
}

bool LongSums::is_worth_draining(std::uint64_t window) {
  if (!set_mark(window, chosen)) return false;
  return !takes_looks_ || !set_mark(window, drained) || ++repeated_looks_ % looks_a_drain == 0;
}

/// Marks are of no use here, since they would make the sums depend on addresses.
void LongSums::look_at_atomic(float& place) {
  takes_looks_ = true;
  if (restart_timer(1) || choose(looks_a_drain) == 0) drain(place);
}

LongSum& LongSums::find(const float* place) {
  const std::int64_t last = entries_.size() - 1;
  std::int64_t slot = LongSum::hash(reinterpret_cast<std::uintptr_t>(place)) & last;
  while (entries_[slot].place != nullptr && entries_[slot].place != place) slot = (slot + 1) & last;
  return entries_[slot];
}

void LongSums::grow() {
  const std::int64_t size = std::max(4 * entries_.size(), first_size);
  const Buffer<LongSum> old = std::exchange(entries_, Buffer<LongSum>(budget_, size, "a scatter", Contents::zeros));
  for (const LongSum& entry : old) {
    if (entry.place != nullptr) find(entry.place) = entry;
  }
}

void LongSums::drain(float& place) {
  const std::atomic_ref number(place);
  if (number.load(std::memory_order_relaxed) == 0) return;
  if (2 * count_ >= entries_.size()) grow();
  LongSum& entry = find(&place);
  if (std::exchange(entry.place, &place) == nullptr) ++count_;
  entry.sum += number.exchange(0, std::memory_order_relaxed);
}

void LongSums::restore() noexcept {
  if (count_ == 0) return;
  for (LongSum& entry : entries_) {
    if (entry.place != nullptr) *entry.place = static_cast<float>(*entry.place + entry.sum);
    entry = {};
  }
  // A table that is far too large would slow each later loop.
  if (entries_.size() > std::max(16 * count_, first_size)) entries_ = {};
  count_ = 0;
}

}  // namespace lacuna::detail
