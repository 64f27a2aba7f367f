#pragma once

#include <map>

#include "codegen/autodiff/tangent.hpp"
#include "codegen/launch/compiled_kernel.hpp"
#include "codegen/tape/datum.hpp"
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
  using Culprits = std::map<DatumKey, std::string>;

  /// `known` is what was true when the input was read. Returns whether that says anything new of the output.
  bool flow(const Datum& input, bool is_live, const Culprits& known, const Datum& output, std::string_view where);

  Derivatives& derivatives_;
  std::uint64_t serial_;
  /// What depends on a seed and has no tangent, each with the first such thing on the way to it.
  Culprits culprits_;
};

}  // namespace lacuna::detail
