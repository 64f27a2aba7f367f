#pragma once

#include <lacuna/tape/tape.hpp>

#include "tape/data/history.hpp"
#include "tape/data/holdings.hpp"
#include "tape/data/host_made_data.hpp"
#include "tape/differentiation.hpp"
#include "tape/foreign_work.hpp"
#include "tape/path.hpp"

namespace lacuna::detail {

class LaunchStep;

/// While this lives, `is_going_backward` is true: what this thread does is a pass over a tape, in either direction.
class RepeatingATape {
 public:
  RepeatingATape() : was_so_(std::exchange(is_going_backward(), true)) {}
  RepeatingATape(const RepeatingATape&) = delete;
  RepeatingATape& operator=(const RepeatingATape&) = delete;
  ~RepeatingATape() { is_going_backward() = was_so_; }

 private:
  bool was_so_;
};

/// The steps of one recording, and what they will need to run backward or forward.
///
/// A step pins the versions of the arrays that it needs. Trees have no versions, so the tape watches them, and saves
/// the data that it needs just before that data changes. The watch continues after the recording has ended.
class TapeState final : Watchers::Watcher {
 public:
  struct Label {
    std::string name;
    int parent;
  };

  /// `lineage` is the `lineage()` of the same Tape's previous recording, or 0 for the first.
  TapeState(std::shared_ptr<ContextState> context, const TapeOptions& options, std::uint64_t lineage = 0)
      : context_(std::move(context)),
        options_(options),
        first_serial_(context_->next_serial()),
        lineage_(lineage != 0 ? lineage : first_serial_) {}
  TapeState(const TapeState&) = delete;
  TapeState& operator=(const TapeState&) = delete;
  ~TapeState() { stop_watching(); }

  /// Call this only once. `settings` are those of the enclosing scope.
  void record(Differentiation::Settings settings, const std::function<void()>& body);
  /// The two halves of `record`. The body runs between them, with the settings that the first returns.
  Differentiation::Settings begin_recording(Differentiation::Settings settings);
  void end_recording();
  void record_launch(const CompiledKernel& kernel, const Arguments& arguments,
                     const Differentiation::Settings& settings, bool takes_host_floats, StoredValues& stored_values);
  void record_read(const Datum& datum);
  void record_operation(const HostOperation& operation, bool is_constant);
  void record_rule(Rule rule);
  void open_label(std::string name);
  void close_label() { label_ = labels_[label_].parent; }
  /// Adds a step whose `body` runs unrecorded. The step must tell the tape of all the data that the body touches.
  void record_block(std::unique_ptr<Step> step, const std::function<void()>& body);
  /// The two halves of `record_block`. If the body fails, call `mark_failed` in place of the second.
  void open_block();
  void close_block(std::unique_ptr<Step> step);
  /// The user may catch an error and go on, but a half-finished step has no adjoint.
  void mark_failed();

  void add(std::unique_ptr<Step> step);
  /// Call this before recording anything. It notes what other threads have done, and that the last write has finished.
  void catch_up();
  /// The data that other threads have written since the open block began, each with the name of the work.
  [[nodiscard]] const std::map<DatumKey, std::string>& foreign_writes() const { return foreign_writes_; }

  /// Registers a datum before it is touched. Throws UsageError for a gradient, and for memory that two arrays share.
  void meet(const Touch& touch);
  void note_ranks(const std::shared_ptr<Ranks>& ranks) { clusters_.insert(ranks); }
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }
  std::shared_ptr<const void> hold(std::shared_ptr<const void> object, std::string_view what, std::int64_t bytes);
  [[nodiscard]] Histories& histories() { return histories_; }
  /// Says that a step needs this field or topology as it is now.
  void need(const Datum& datum);
  [[nodiscard]] std::vector<int> fields_ever_needed(const TreeStorage& tree) const;

  /// Throws UsageError if a step failed, if a tree is gone, or if the steps took differentiable data for a constant.
  void require_usable() const;
  void claim_gradients(BackwardPass& pass, bool keeps_them) const;
  /// Throws the errors that following the path would, as far as they can be known in advance.
  void check_path(Path path) const;
  /// `seed` is called once the data is as the recording left it.
  void reverse(BackwardPass& pass, const std::function<void()>& seed = {}) const;
  void stop_watching();

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  /// Null unless the recording did something collective. Throws UsageError if it did so in several clusters.
  [[nodiscard]] Ranks* ranks() const;
  [[nodiscard]] const TapeOptions& options() const { return options_; }
  [[nodiscard]] const Path::Nodes& nodes() const { return nodes_; }
  [[nodiscard]] std::span<const std::unique_ptr<Step>> steps() const { return steps_; }
  /// How many steps belong to the recording. Any further steps undo the changes that came after it.
  [[nodiscard]] std::size_t recorded_steps() const { return recorded_steps_; }
  /// Data with a larger serial was made during the recording, or later.
  [[nodiscard]] std::uint64_t first_serial() const { return first_serial_; }
  [[nodiscard]] std::span<const Label> labels() const { return labels_; }
  [[nodiscard]] const Holdings& holdings() const { return holdings_; }
  [[nodiscard]] bool is_recorded() const { return is_recorded_; }
  /// The same for all the recordings of one Tape.
  [[nodiscard]] std::uint64_t lineage() const { return lineage_; }
  /// Expires when this recording is destroyed.
  [[nodiscard]] std::weak_ptr<const void> lifetime() const { return lifetime_; }
  /// The serial of the forward run in which this was recorded, or 0.
  [[nodiscard]] std::uint64_t forward_serial() const { return forward_serial_; }

  /// The data of which the latest backward pass found only this rank's gradient.
  mutable std::set<DatumKey> latest_rank_parts;

 private:
  struct Needs {
    std::weak_ptr<TreeStorage> tree;
    bool topology = false;  ///< true whenever any field is needed
    std::set<int> fields{};
    std::set<int> fields_ever{};
  };

  void before_change(TreeStorage& tree, const TreeChange& change) override;
  LaunchStep& record_stage(const CompiledKernel& stage, const CompiledKernel& forward, const Arguments& arguments,
                           const Differentiation::Settings& settings, bool is_wide);
  void refuse_overlap(const Touch& touch) const;
  void note_first_use(const Touch& touch);
  void save_overwritten_rows(const CompiledKernel& stage, const Arguments& arguments);
  void failing_the_tape(const std::function<void()>& work);

  std::shared_ptr<ContextState> context_;
  TapeOptions options_;
  std::uint64_t first_serial_;
  std::uint64_t lineage_;
  std::shared_ptr<const void> lifetime_ = std::make_shared<bool>();
  std::uint64_t forward_serial_ = 0;
  bool is_in_checkpoint_ = false;
  bool is_recorded_ = false;
  Path::Nodes nodes_;
  std::vector<std::shared_ptr<ArrayState>> borrowed_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::set<std::shared_ptr<Ranks>> clusters_;
  Histories histories_;
  Holdings holdings_;
  std::optional<ForeignLog> foreign_log_;  // only while recording
  std::map<DatumKey, std::string> foreign_writes_;
  std::set<DatumKey> read_since_last_step_;
  HostMadeData host_made_;
  bool next_takes_host_floats_ = false;
  std::vector<Label> labels_;
  int label_ = -1;
  bool has_failed_ = false;
  std::int64_t earlier_gpu_faults_ = 0;
  std::size_t recorded_steps_ = 0;

  std::mutex mutex_;  // other threads may change a tree
  std::vector<std::unique_ptr<Step>> steps_;
  std::map<std::uint64_t, Needs> needs_;
  std::vector<Undo>* undos_of_launch_ = nullptr;
  int open_blocks_ = 0;
};

}  // namespace lacuna::detail
