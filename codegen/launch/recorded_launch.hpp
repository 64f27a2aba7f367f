#pragma once

#include "codegen/launch/graph_parameters.hpp"
#include "codegen/launch/kernel_cache.hpp"

namespace lacuna::detail {

class GraphRecorder;

/// Says that one of a trace's numbers is a component of a graph's argument.
struct NumberSource {
  int position;
  int argument;
  int component;
};

/// One step of a graph: a trace, and where each run gets its resources and numbers.
///
/// A trace's records know nothing of layouts, so the recorded ones serve any arguments. Binding those gives the trace
/// that a plain launch would have made, and with it the same code and the same refusals.
class RecordedLaunch {
 public:
  /// Each resource of the trace that is not part of one of the stand-ins is a capture.
  RecordedLaunch(const Trace& trace, std::span<const ErasedValue> stand_ins, std::vector<NumberSource> numbers);

  /// Points the trace at a run's arguments, and finds its code. Throws UsageError.
  void prepare(const GraphArguments& arguments, KernelCache& cache);
  [[nodiscard]] const Trace& trace() const { return bound_; }
  [[nodiscard]] const CompiledKernel& kernel() const { return *kernel_; }

  /// Launches this into the graph that is being recorded, which gives the arguments.
  void nest(const GraphArguments& arguments, GraphRecorder& recorder);

  /// Lets go of what either of those has bound.
  void release() { bound_.release(); }

 private:
  struct ResourceSource {
    ir::Resource resource;  ///< as it was recorded
    std::optional<int> argument{};
    std::weak_ptr<TreeStorage> tree{};  ///< of a capture, which must not keep a destroyed tree's memory
    std::string description{};
  };

  static ResourceSource source_of(const ir::Resources& resources, int index, std::span<const ErasedValue> stand_ins);
  void bind_resources(const GraphArguments& arguments);
  int bind_argument(const ir::Resource& resource, const ErasedValue& value);
  int bind_capture(const ResourceSource& source);

  std::unique_ptr<const std::string> name_;  // the traces point to it
  Trace recorded_;
  std::vector<ResourceSource> resources_;
  std::vector<NumberSource> numbers_;

  // Of the last run. Its kernel serves for as long as the positions and the signature stay the same.
  Trace bound_;
  std::vector<int> positions_;  // of each recorded resource among the bound ones; aliases share one
  std::vector<std::int32_t> signature_;
  std::shared_ptr<const CompiledKernel> kernel_;
};

}  // namespace lacuna::detail
