#pragma once

#include "codegen/launch/recorded_launch.hpp"

namespace lacuna::detail {

/// Receives this thread's launches for as long as it lives, and makes the stand-ins that a graph's lambda is given.
class GraphRecorder {
 public:
  GraphRecorder(Context& context, std::string graph, std::span<const ParameterHandle> parameters);
  GraphRecorder(const GraphRecorder&) = delete;
  GraphRecorder& operator=(const GraphRecorder&) = delete;
  ~GraphRecorder();

  [[nodiscard]] std::span<const ErasedValue> stand_ins() const { return stand_ins_; }

  /// Throws UsageError unless `context` is the graph's. The last two say whose it is: "kernel", "diffuse".
  void require_context(const ContextState& context, std::string_view kind, std::string_view name) const;

  /// The steps of one launch, in order. `add_number` says that a number of its trace is part of an Argument.
  void begin_launch(const ContextState& context, std::string_view kernel);
  void add_number(int position, const ParameterHandle& parameter, int component);
  void add_launch(const Trace& trace) { launches_.emplace_back(trace, stand_ins_, numbers_); }

  [[nodiscard]] std::vector<RecordedLaunch> take_launches() { return std::move(launches_); }

 private:
  ArrayHandle make_array(const GraphParameter& parameter);
  FieldHandle make_field(const GraphParameter& parameter);

  Context& context_;
  std::string graph_;
  std::span<const ParameterHandle> parameters_;
  std::vector<ErasedValue> stand_ins_;
  std::vector<TreeHandle> trees_;  // of the stand-ins
  std::vector<NumberSource> numbers_;
  std::vector<RecordedLaunch> launches_;
};

}  // namespace lacuna::detail
