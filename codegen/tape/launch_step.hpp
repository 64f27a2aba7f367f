#pragma once

#include "codegen/tape/differentiation.hpp"
#include "codegen/tape/history.hpp"

namespace lacuna::detail {

/// One stage of a kernel, on a tape.
class LaunchStep final : public Step {
 public:
  /// Call this before the stage runs: it keeps the arrays that the adjoint will read, and tells the tape which fields.
  LaunchStep(TapeState& tape, const CompiledKernel& stage, const Trace& trace,
             const Differentiation::Settings& settings);

  [[nodiscard]] bool has_adjoint() const { return has_adjoint_; }
  /// Whether the stage must run in order.
  [[nodiscard]] bool needs_order() const { return needs_order_; }
  /// What the stage's own changes to trees replaced.
  std::vector<Undo> undos;

  void reverse(BackwardPass& pass, bool is_on_path) override;
  void list_kept(std::vector<Kept>& kept) const override;
  void count_shares(ShareCounts& shares) const override;
  [[nodiscard]] std::string place() const override;

 private:
  struct Source {
    ir::Resource resource;  ///< with no array and no log
    WeakDatum datum;
    std::shared_ptr<EntryLog> log;
    bool has_gradient;
  };

  /// A version of an array, and of its tangent in forward mode.
  struct Pinned {
    OldVersion values;
    std::optional<OldVersion> tangent{};
  };

  void keep_what_is_needed(TapeState& tape, const Trace& trace, bool is_in_forward_mode);
  [[nodiscard]] Trace bind_resources(Rewinder& rewinder) const;
  [[nodiscard]] std::vector<Datum> find_gradients(const BackwardPass& pass, const ir::Resources& resources) const;
  void run(BackwardPass& pass, const CompiledKernel& kernel, const Trace& trace, ForwardRun* forward) const;

  const CompiledKernel& stage_;
  std::shared_ptr<const CompiledKernel> keeps_stage_ = stage_.shared();
  std::string adjoint_name_;
  Trace outline_;
  std::vector<Source> sources_;
  std::map<std::uint64_t, Pinned> pinned_;  // by the array's serial
  autodiff::AdjointOptions options_;        // its zero gradients are all that could be overwritten
  bool has_adjoint_ = false;
  bool deactivates_ = false;
  bool needs_order_ = false;
};

}  // namespace lacuna::detail
