#include <lacuna/runtime/launch/launch.hpp>

#include "core/tracing.hpp"
#include "numerics/differences/discretize.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail::differences {
namespace {

std::vector<std::string> names_of(const Resources& resources) {
  std::vector<std::string> names;
  for (int index = 0; index < std::ssize(resources.list); ++index) {
    const Resource& resource = resources[index];
    std::string name = resource.array        ? resource.array->options().name
                       : resource.field >= 0 ? resources.field(index).name
                                             : "node";
    if (name.empty()) name = resource.axes == 0 ? "scalar" : "array";
    while (std::ranges::find(names, name) != names.end()) name += '\'';
    names.push_back(std::move(name));
  }
  return names;
}

/// Traces the stencil at one cell, and hands that kernel to `write`.
std::string write_formulas(Context& context, const Handle& stencil, const std::string& name,
                           std::string (*write)(const KernelIr&, const formulas::Labels&)) {
  require_host("formula");
  const std::string kernel = "formula";
  const Launch launch(Internals::of(context), kernel);
  Position cell(axes_of(stencil));
  for (Variable& coordinate : cell) coordinate = record_number(ScalarType::i32, 0, NumberKind::argument);
  const std::vector<Variable> results = trace_components(discretized(stencil), cell, Borders::ignored);
  // Only an effect keeps the results from being removed as dead code.
  const ElementType element{components_of(stencil)[0]->type, static_cast<int>(results.size())};
  record_print("{}", std::array{PrintedValue{element, true}}, results);
  const Trace& trace = active_tracer()->finish();
  return write(*specialize(trace), {axes_of(stencil), name, names_of(trace.arguments.resources())});
}

}  // namespace

std::string forward_text(Context& context, const Handle& stencil, const std::string& name) {
  return write_formulas(context, stencil, name, formulas::forward_text);
}

std::string adjoint_text(Context& context, const Handle& stencil, const std::string& name) {
  return write_formulas(context, stencil, name, formulas::adjoint_text);
}

}  // namespace lacuna::detail::differences
