#pragma once

#include "tape/tape_state.hpp"

namespace lacuna::detail {

/// Observes which data a block touches while it runs unrecorded, and reports that data to the tape.
class BlockFootprint : public Observer {
 public:
  struct Use {
    std::weak_ptr<ArrayState> array;
    std::weak_ptr<TreeStorage> tree;
    bool reads = false;
    Change change = Change::none;
    bool stores = false;
  };

  /// Data that is created from now on is local to the block, and the tape ignores it.
  explicit BlockFootprint(TapeState& tape) : tape_(tape), first_serial_(tape.context()->next_serial()) {}
  virtual ~BlockFootprint() = default;

  void before(const Touch& touch) override {
    const DatumKey key = key_of(touch.datum);
    if (!is_own(key)) tape_.meet(touch);
    Use& use = uses_.try_emplace(key, Use{touch.datum.array, touch.datum.tree}).first->second;
    use.reads |= touch.reads;
    use.change = std::max(use.change, touch.change);
    use.stores |= touch.stores;
  }

  void keep_alive(const std::shared_ptr<const void>& object) override { tape_.keep(object); }

  void note_ranks(const std::shared_ptr<Ranks>& ranks) override {
    tape_.note_ranks(ranks);
    ranks_ = ranks.get();
  }

  /// Null unless the block has done something collective.
  [[nodiscard]] Ranks* ranks() const { return ranks_; }

  /// Calls `visit(datum, use)` for each datum that still exists.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [key, use] : uses_) {
      const Datum datum{use.array.lock(), use.tree.lock(), key.field};
      if (!is_opaque(datum) || key.serial == 0) visit(datum, use);
    }
  }

  /// Call this after the block has run. It sets the step's inputs and outputs.
  void finish(Step& step) const {
    for_each([&](const Datum& datum, const Use& use) {
      tape_.meet({datum, use.reads, use.change});
      if (use.reads) step.inputs.push_back(key_of(datum));
      if (use.change != Change::none) step.outputs.push_back(key_of(datum));
    });
  }

 protected:
  [[nodiscard]] std::uint64_t first_serial() const { return first_serial_; }
  [[nodiscard]] bool is_own(DatumKey key) const { return key.serial > first_serial_; }

  TapeState& tape_;
  std::map<DatumKey, Use> uses_;

 private:
  std::uint64_t first_serial_;
  Ranks* ranks_ = nullptr;
};

}  // namespace lacuna::detail
