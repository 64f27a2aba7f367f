#pragma once

#include <span>

#include "core/memory.hpp"

namespace lacuna::detail {

/// A list of plain items for each step of an elimination, in one buffer.
template <class Item>
class StepLists {
 public:
  StepLists() = default;

  /// `write(step, first)` writes a step's items, or leaves room for them, and returns where they end.
  template <class Write>
  StepLists(const std::shared_ptr<MemoryBudget>& memory, int steps, std::int64_t room, const Write& write)
      : starts_(memory, std::int64_t{steps} + 1, "the analysis"), items_(memory, room, "the analysis") {
    Item* next = items_.data();
    starts_[0] = 0;
    for (int step = 0; step < steps; ++step) {
      next = write(step, next);
      starts_[step + 1] = static_cast<int>(next - items_.data());
    }
  }

  [[nodiscard]] int size() const { return starts_[starts_.size() - 1]; }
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
