#pragma once

#include "runtime/trace/recorded_resources.hpp"
#include "tape/data/history.hpp"
#include "tape/differentiation.hpp"
#include "tape/step.hpp"

namespace lacuna::detail {

/// One stage of a kernel, on a tape.
class LaunchStep final : public Step {
 public:
  /// Construct this before the stage runs. It keeps the arrays that the adjoint will read, and tells the tape which
  /// fields the adjoint will read.
  LaunchStep(TapeState& tape, const CompiledKernel& stage, const Arguments& arguments,
             const Differentiation::Settings& settings);

  [[nodiscard]] bool has_adjoint() const { return has_adjoint_; }
  /// Whether the stage must run in order.
  [[nodiscard]] bool needs_order() const { return needs_order_; }
  /// What the trees held before this stage changed them.
  std::vector<Undo> undos;
  /// In forward mode: whether the stage had large slopes.
  bool is_wide = false;
  bool is_first_stage = false;

  void reverse(BackwardPass& pass, bool is_on_path) override;
  void rewind(ForwardPass& pass) const override;
  void forward(ForwardPass& pass) override;
  void list_kept(std::vector<Kept>& kept) const override;
  void count_shares(ShareCounts& shares) const override;
  [[nodiscard]] std::string place() const override;
  [[nodiscard]] std::set<DatumKey> own_outputs() const override;
  [[nodiscard]] std::map<DatumKey, Lookup> lookups() const override;

 private:
  struct Source {
    WeakDatum datum;
    std::shared_ptr<EntryLog> log;
    bool has_gradient;
    bool is_kept = false;  ///< whether the tape has its values from before the stage
  };

  /// A version of an array, and of its tangent in forward mode.
  struct Pinned {
    OldVersion values;
    std::optional<OldVersion> tangent{};
  };

  void keep_what_is_needed(TapeState& tape, const Arguments& arguments, bool is_in_forward_mode);
  /// Gives the array to bind in place of one that is pinned.
  using OldArray = std::function<std::shared_ptr<ArrayState>(ArrayState& array, const Pinned& pinned)>;
  /// With no `find_old`, it binds the arrays themselves. `kernel_name` must outlive the result.
  [[nodiscard]] Arguments bind_resources(const std::string& kernel_name, const OldArray& find_old = {}) const;
  void check_flow(ForwardRun& run, const Arguments& arguments) const;
  [[nodiscard]] bool changes_tangents(const Resources& resources) const;
  void require_kept_values(const CompiledKernel& kernel) const;
  [[nodiscard]] std::vector<Datum> find_gradients(const BackwardPass& pass, const Resources& resources) const;
  void run(BackwardPass& pass, const CompiledKernel& kernel, const Arguments& arguments, ForwardRun* forward) const;

  const CompiledKernel& stage_;
  std::shared_ptr<const CompiledKernel> keeps_stage_ = stage_.shared();
  std::string kernel_name_;
  Arguments without_data_;
  RecordedResources resources_;
  std::vector<Source> sources_;
  std::map<std::uint64_t, Pinned> pinned_;  // by the array's serial
  autodiff::AdjointOptions options_;        // `zero_gradients` lists every gradient that could be overwritten
  bool has_adjoint_ = false;
  bool deactivates_ = false;
  bool needs_order_ = false;
};

}  // namespace lacuna::detail
