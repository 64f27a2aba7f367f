#pragma once

#include <numeric>
#include <span>

#include "core/memory.hpp"

namespace lacuna::detail {

/// A list of plain items for each step of an elimination, in one buffer.
template <class Item>
class StepLists {
 public:
  StepLists() = default;

  /// `list(emit)` calls `emit(step, item)` for each item, and is called twice.
  template <class List>
  StepLists(const std::shared_ptr<MemoryBudget>& memory, int steps, const List& list)
      : starts_(memory, std::int64_t{steps} + 2, "the analysis", Contents::zeros) {
    int* starts = starts_.data();
    list([&](int step, const Item& /*item*/) { ++starts[step + 2]; });
    std::inclusive_scan(starts_.begin(), starts_.end(), starts);
    items_ = {memory, starts[steps + 1], "the analysis"};
    list([&](int step, const Item& item) { items_[starts[step + 1]++] = item; });
  }

  [[nodiscard]] int size() const { return static_cast<int>(items_.size()); }
  [[nodiscard]] const int* starts() const { return starts_.data(); }
  [[nodiscard]] const Item* items() const { return items_.data(); }
  [[nodiscard]] Item* items() { return items_.data(); }
  std::span<const Item> operator[](int step) const { return {items() + starts_[step], items() + starts_[step + 1]}; }

 private:
  Buffer<int> starts_;
  Buffer<Item> items_;
};

/// An entry of the matrix, in the row or column that a step takes.
struct OrderedEntry {
  int slot;
  int line;      ///< Its other index in the matrix.
  int position;  ///< Where that line comes in the order of elimination.
};

}  // namespace lacuna::detail
