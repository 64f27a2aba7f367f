#pragma once

#include <span>
#include <string>
#include <vector>

#include <lacuna/runtime/graph/graph_value.hpp>

#include "runtime/values/type.hpp"

namespace lacuna::detail {

struct GraphParameter {
  std::string graph;
  std::string name;
  const ArgumentType* type;
  int position;

  /// For messages: "argument 'u' of graph 'step'".
  [[nodiscard]] std::string describe() const;

  /// Throws UsageError unless `value` can be given for this parameter in `context`.
  void check(const ErasedValue& value, const ContextState& context) const;
};

/// Throws the UsageError for an Argument that has escaped from its graph.
[[noreturn]] void fail_outside_graph(const GraphParameter& parameter);

/// A graph's parameters, and the values that one run gives them.
class GraphArguments {
 public:
  GraphArguments(std::string graph, std::span<const std::string> names, std::span<const ArgumentType* const> types);

  [[nodiscard]] std::span<const ParameterHandle> parameters() const { return parameters_; }

  /// Keeps references to the values. Each mismatch is a UsageError.
  void match(const auto& named_values, const ContextState& context) {
    values_.assign(parameters_.size(), nullptr);
    for (const auto& [name, value] : named_values) give(name, Internals::of(value), context);
    require_all();
  }

  [[nodiscard]] const ErasedValue& operator[](int position) const { return *values_[position]; }
  /// A component of a number, vector or matrix, in its parameter's type.
  [[nodiscard]] Word word_of(int position, int component) const;

 private:
  void give(std::string_view name, const ErasedValue& value, const ContextState& context);
  void require_all() const;

  std::string graph_;
  std::vector<ParameterHandle> parameters_;
  std::vector<const ErasedValue*> values_;
};

}  // namespace lacuna::detail
