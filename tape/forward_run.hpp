#pragma once

#include <map>

#include "codegen/autodiff/tangent.hpp"
#include "runtime/module/compiled_kernel.hpp"
#include "runtime/trace/arguments.hpp"
#include "tape/data/obstacle.hpp"
#include "tape/foreign_work.hpp"

namespace lacuna::detail {

/// One call of `forward_mode`. When it begins, it clears the tangents that the last run left. When it ends, it marks
/// all live tangents as spent, for the next run to clear.
class ForwardRun {
 public:
  /// Throws UsageError if the context already has a forward run.
  explicit ForwardRun(ContextState& context);
  ForwardRun(const ForwardRun&) = delete;
  ForwardRun& operator=(const ForwardRun&) = delete;
  ~ForwardRun();

  /// Call this after the body has run. Throws UsageError if the run had no seed although the caller probably meant it
  /// to have one.
  void finish();
  /// Call this before each operation. Throws UsageError if a tangent has had to pass through another thread's work.
  void catch_up();

  void note_host_value(const Datum& datum);
  /// Call this before an operation that is not constant. Throws UsageError if a tangent may have reached the operation
  /// through the host, or through a matrix from before this run.
  void check_inputs(std::string_view where, std::span<const Touch> touches, bool takes_host_floats);

  /// Returns the kernel to run in place of `kernel`, and binds its extra resources to `arguments`. Returns null if the
  /// launch depends on no seed.
  ///
  /// This and `follow` throw UsageError if a tangent would have to pass through data that has none.
  const CompiledKernel* prepare_launch(const CompiledKernel& kernel, Arguments& arguments,
                                       const autodiff::TangentOptions& options);
  /// Call this before the operation. It applies the same operation to the tangents.
  void follow(const HostOperation& operation, bool is_constant);
  /// Gives the output its tangent.
  void follow(const Rule& rule);

  /// For a block whose rule sets the tangents.
  void follow_block(std::string_view name, std::span<const Datum> inputs, std::span<const Datum> outputs);
  /// The tangent of a field is copied after its values, which decide what is active.
  static void finish_copy(const HostOperation& operation);

  /// Whether the datum may depend on a seed.
  [[nodiscard]] bool is_active(const Datum& datum) const;
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  /// Throws UsageError for a kernel that uses tangents itself.
  static void refuse_tangents(const CompiledKernel& kernel, const Arguments& arguments);

  /// Whether any launch of this run has needed its ties settled.
  bool has_met_ties = false;

 private:
  using Culprits = std::map<DatumKey, Obstacle>;

  /// `known` holds the culprits as of when the input was read. Returns whether anything new was learned of the output.
  bool flow(const Datum& input, bool is_live, const Culprits& known, const Datum& output, std::string_view where);

  Derivatives& derivatives_;
  std::uint64_t serial_;
  /// The data that depends on a seed but has no tangent, each with the first obstacle between the seed and the datum.
  Culprits culprits_;
  std::optional<std::string> read_by_host_;  // the first datum that the host read and that depends on a seed
  bool has_seed_ = false;
  ForeignLog foreign_log_;
};

}  // namespace lacuna::detail
