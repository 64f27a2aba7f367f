#pragma once

#include "codegen/tape/block_survey.hpp"
#include "codegen/tape/changed_rows.hpp"

namespace lacuna::detail {

/// Learns, as the steps of a checkpoint first run, what their state is: the trees that they write, and the arrays that
/// they both write and read. It keeps how that began, and can copy it later.
class LoopState final : public BlockSurvey {
 public:
  struct Copy {
    Snapshot snapshot;
    int knowledge;  ///< how much of the state was known then
  };

  LoopState(TapeState& tape, bool with_tangents)
      : BlockSurvey(tape), changed_rows(first_serial()), with_tangents_(with_tangents), step_serial_(first_serial()) {}

  /// These two throw UsageError for what an earlier step made.
  void before(const Touch& touch) override;
  void note_preparation(std::uint64_t serial, std::string_view solver) override;
  void keep_alive(const std::shared_ptr<const void>& object) override;

  /// Throws UsageError if an array or a tree that the step made is still there.
  void end_step();
  /// Whether the copies so far lack an array that has turned out to be state. It says so once.
  [[nodiscard]] bool take_outdated() { return std::exchange(has_outdated_copies_, false); }
  /// Once all have run: tells the tape what they only read, and what they left behind.
  void end_loop();

  /// `previous` is the copy that was last made or put back, or null for how the state began.
  [[nodiscard]] Copy copy(const Copy* previous) const;
  /// With no copy, to how it began.
  void restore(BackwardPass& pass, const Copy* copy);

  [[nodiscard]] std::int64_t first_bytes() const { return first_.bytes(); }
  /// The arrays that the steps only read, and that have been overwritten since.
  void list_constants(std::vector<Kept>& kept) const;

  /// It must observe every run of a step.
  ChangedRows changed_rows;

 private:
  void note_array(const Touch& touch);
  void refuse_if_of_earlier_step(std::uint64_t serial, std::string_view what) const;
  [[nodiscard]] std::vector<int> values_of(const TreeStorage& tree, const std::function<bool(int)>& picks) const;
  [[nodiscard]] bool is_reshaped(const TreeStorage& tree) const { return reshaped_.contains(tree.serial()); }

  bool with_tangents_;
  Snapshot first_;
  Snapshot constants_;                        // the arrays that were read before any write, as they were then
  std::map<std::uint64_t, Snapshot> unread_;  // how the arrays began that have been written, but not yet read
  std::set<std::uint64_t> read_;              // the serials of arrays
  std::set<std::uint64_t> written_;           // the serials of the arrays and trees in `first_`
  std::set<std::uint64_t> reshaped_;
  int knowledge_ = 0;
  bool has_outdated_copies_ = false;

  std::uint64_t step_serial_;  // the present step made what is later
  bool step_uses_solver_ = false;
  std::set<std::weak_ptr<const void>, std::owner_less<>> solver_parts_;
  std::vector<std::weak_ptr<ArrayState>> left_behind_;
};

}  // namespace lacuna::detail
