#pragma once

#include "tape/data/snapshot.hpp"

namespace lacuna::detail {

/// Tracks which rows of each array have been written since a checkpoint's state was last copied or restored. The next
/// copy needs only those rows.
class ChangedRows final : public Observer {
 public:
  /// Arrays that are made later than `last_serial` are no part of the state.
  explicit ChangedRows(std::uint64_t last_serial) : last_serial_(last_serial) {}

  void before(const Touch& touch) override {
    if (!touch.datum.array || touch.change == Change::none) return;
    const ArrayState& array = *touch.datum.array;
    if (array.serial() > last_serial_) return;
    std::optional<Slabs>& slabs = changed_.try_emplace(array.serial(), Slabs()).first->second;
    const auto add = [&](const Slab& slab) { return slabs->add(slab, array); };
    if (slabs && !(touch.slabs && std::ranges::all_of(touch.slabs->list(), add))) slabs.reset();
  }

  void reset() {
    changed_.clear();
    is_known_ = true;
  }
  /// Call this when the copy that the changes are relative to is dropped.
  void assume_all_changed() { is_known_ = false; }

  /// The changed rows, or nothing if they may be most of the array.
  [[nodiscard]] std::optional<Slabs> of(const ArrayState& array) const {
    if (!is_known_ || !Slabs::suit(array)) return std::nullopt;
    const auto found = changed_.find(array.serial());
    return found != changed_.end() ? found->second : Slabs();
  }

 private:
  std::uint64_t last_serial_;
  bool is_known_ = true;
  std::map<std::uint64_t, std::optional<Slabs>> changed_;
};

}  // namespace lacuna::detail
