#include "runtime/graph/graph_recorder.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "runtime/trace/tracer.hpp"

namespace lacuna::detail {

GraphRecorder::GraphRecorder(Context& context, std::string graph, std::span<const ParameterHandle> parameters)
    : context_(context), graph_(std::move(graph)), parameters_(parameters) {
  for (const ParameterHandle& parameter : parameters) {
    switch (const ArgumentType* type = parameter->type; type->kind) {
      case ArgumentType::Kind::numbers: placeholders_.push_back({type, parameter}); break;
      case ArgumentType::Kind::array: placeholders_.push_back({type, make_array(*parameter)}); break;
      case ArgumentType::Kind::field: placeholders_.push_back({type, make_field(*parameter)}); break;
    }
  }
  active_recorder() = this;
}

GraphRecorder::~GraphRecorder() { active_recorder() = nullptr; }

ArrayHandle GraphRecorder::make_array(const GraphParameter& parameter) {
  const ArrayHandle array(context_, parameter.type->element, std::vector(parameter.type->axes, 0),
                          {.name = parameter.name});
  array.get().make_placeholder();
  return array;
}

FieldHandle GraphRecorder::make_field(const GraphParameter& parameter) {
  const ArgumentType& type = *parameter.type;
  const std::vector<std::byte> background(type.element.bytes);
  const NodeHandle root = NodeHandle::new_root(std::vector(type.axes, 0));
  const NodeHandle cell = root.add_child(NodeKind::dense, std::vector(type.axes, 1));
  FieldHandle field = cell.place(parameter.name, type.element, Storage::separate, background.data(), nullptr);
  trees_.emplace_back(root, context_);
  field.layout->is_placeholder = true;
  return field;
}

void GraphRecorder::require_context(const ContextState& context, std::string_view kind, std::string_view name) const {
  require_same_context(context, *Internals::of(context_), fmt::format("{} '{}' and graph '{}'", kind, name, graph_));
}

void GraphRecorder::begin_launch(const ContextState& context, std::string_view kernel) {
  require_context(context, "kernel", kernel);
  numbers_.clear();
}

void GraphRecorder::add_number(int position, const ParameterHandle& parameter, int component) {
  if (std::ranges::find(parameters_, parameter) == parameters_.end()) fail_outside_graph(*parameter);
  numbers_.push_back({position, parameter->position, component});
}

Variable record_argument(const ParameterHandle& parameter, int component) {
  if (active_recorder() == nullptr) fail_outside_graph(*parameter);
  const Variable variable = record_number(parameter->type->numbers().scalar, 0, NumberKind::argument);
  active_recorder()->add_number(static_cast<int>(active_tracer()->arguments().numbers().size()) - 1, parameter,
                                component);
  return variable;
}

}  // namespace lacuna::detail
