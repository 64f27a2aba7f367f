#pragma once

#include <map>

#include "codegen/autodiff/tangent.hpp"
#include "codegen/launch/compiled_kernel.hpp"
#include "codegen/tape/foreign_work.hpp"
#include "codegen/tape/obstacle.hpp"
#include "codegen/trace/trace.hpp"

namespace lacuna::detail {

/// One call of `forward_mode`. It drops the last run's results as it begins, and marks its own as it ends.
class ForwardRun {
 public:
  /// Throws UsageError if the context has another.
  explicit ForwardRun(ContextState& context);
  ForwardRun(const ForwardRun&) = delete;
  ForwardRun& operator=(const ForwardRun&) = delete;
  ~ForwardRun();

  /// Call this once the body has run. Throws UsageError if it had no seed, and the caller may think that it had.
  void finish();
  /// Call this before each operation. Throws UsageError if a tangent has had to pass through another thread's work.
  void catch_up();

  void note_host_value(const Datum& datum);
  /// Call this before an operation that is not constant. Throws UsageError if a tangent may have come to it through
  /// the host, or through a matrix from before this run.
  void check_inputs(std::string_view where, std::span<const Touch> touches, bool takes_host_floats);

  /// Both throw UsageError if a tangent would have to pass through data that has none.
  ///
  /// The kernel to run in this one's place, or null if it meets no seed. The trace gets its resources.
  const CompiledKernel* prepare_launch(const CompiledKernel& kernel, Trace& trace,
                                       const autodiff::TangentOptions& options);
  /// Does to the tangents what the operation is about to do.
  void follow(const HostOperation& operation, bool is_constant);
  /// Gives the output its tangent.
  void follow(const Rule& rule);

  /// For a block whose rule sets the tangents.
  void follow_block(std::string_view name, std::span<const Datum> inputs, std::span<const Datum> outputs);
  /// The tangent of a field is copied after its values, which decide what is active.
  static void finish_copy(const HostOperation& operation);

  /// Whether it may depend on a seed.
  [[nodiscard]] bool is_active(const Datum& datum) const;
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  /// Throws UsageError for a kernel that uses tangents itself.
  static void refuse_tangents(const CompiledKernel& kernel, const Trace& trace);

 private:
  using Culprits = std::map<DatumKey, Obstacle>;

  /// `known` is what was true when the input was read. Returns whether that says anything new of the output.
  bool flow(const Datum& input, bool is_live, const Culprits& known, const Datum& output, std::string_view where);

  Derivatives& derivatives_;
  std::uint64_t serial_;
  /// The data that depends on a seed and has no tangent, each with the first obstacle on the way to it.
  Culprits culprits_;
  std::optional<std::string> read_by_host_;  // the first datum that depends on a seed and went there
  bool has_seed_ = false;
  ForeignLog foreign_log_;
};

}  // namespace lacuna::detail
