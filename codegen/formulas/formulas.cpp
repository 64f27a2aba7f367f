#include "codegen/formulas/formulas.hpp"

#include <fmt/ranges.h>

#include "codegen/autodiff/reverser.hpp"
#include "codegen/formulas/polynomial.hpp"
#include "codegen/ir/kernel_ir.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::formulas {
namespace {

using ir::Instruction;
using ir::Value;

using Offset = std::array<int, max_axes>;

/// A stencil as a function with no control flow, which yields its components.
struct Traced : Labels {
  Traced(const KernelIr& kernel, Labels labels) : Labels(std::move(labels)), function(kernel.function) {
    function.body.yields = function.body.body.back().operands;
    if (any_instruction(function.body, [](const Instruction& each) { return !each.regions.empty(); }))
      fail("a function in this stencil has a branch, a loop or a custom_gradient, so it has no formula; use select");
  }

  ir::Function function;
};

/// Writes a function's values as text, evaluated at the cell (i, j, k, l) minus `back`.
class Writer {
 public:
  Writer(const Traced& stencil, const ir::Function& function, const Offset& back = {})
      : stencil_(stencil), function_(function), back_(back), values_(function.types.size()) {
    for (const Instruction& instruction : function.body.body) {
      for (int index = 0; index < std::ssize(instruction.results); ++index) {
        values_[instruction.results[index].id] = write(instruction, index);
      }
    }
  }

  const Polynomial& operator[](Value value) const { return values_[value.id]; }

  [[nodiscard]] Polynomial coordinate(int axis) const {
    return Polynomial(std::string(1, "ijkl"[axis])) - Polynomial(back_[axis]);
  }

  /// `suffix` is appended to the name of the result, or of the resource that is loaded.
  [[nodiscard]] std::string result(int component, std::string_view suffix = "") const {
    std::vector<std::string> cell(stencil_.axes);
    for (int axis = 0; axis < stencil_.axes; ++axis) cell[axis] = coordinate(axis).text();
    return element(stencil_.result_name, suffix, cell, component, stencil_.function.body.yields.size());
  }

  [[nodiscard]] std::string place(const Instruction& load, int component, std::string_view suffix = "") const {
    return element(stencil_.resource_names[load.attributes.resource], suffix, texts(load.operands), component,
                   load.results.size());
  }

 private:
  static std::string element(const std::string& name, std::string_view suffix, const std::vector<std::string>& cell,
                             int component, std::size_t components) {
    return fmt::format("{}{}{}{}", name, suffix, cell.empty() ? "" : fmt::format("[{}]", fmt::join(cell, ", ")),
                       components == 1 ? "" : fmt::format("[{}]", component));
  }

  [[nodiscard]] std::vector<std::string> texts(const ir::Values& values) const {
    std::vector<std::string> result(values.size());
    std::ranges::transform(values, result.begin(), [&](Value value) { return (*this)[value].text(); });
    return result;
  }

  [[nodiscard]] Polynomial write(const Instruction& instruction, int component) const {
    const Type type = function_.type(instruction.results[component]);
    const std::int64_t immediate = instruction.attributes.immediate;
    const auto operand = [&](int index) -> auto& { return (*this)[instruction.operands[index]]; };
    const auto call = [&](std::string_view name) {
      std::vector<std::string> arguments = texts(instruction.operands);
      if (const int resource = instruction.attributes.resource; resource >= 0) {
        arguments.insert(arguments.begin(), stencil_.resource_names[resource]);
      }
      if (instruction.op == Op::extent) arguments.push_back(std::to_string(immediate));
      return Polynomial(fmt::format("{}({})", name, fmt::join(arguments, ", ")));
    };
    switch (instruction.op) {
      case Op::constant:
        return Polynomial(is_float(type) ? float_value(type, immediate) : static_cast<double>(immediate));
      case Op::parameter:
        return immediate < max_axes ? coordinate(immediate) : Polynomial(result(immediate - max_axes, ".grad"));
      case Op::load: return Polynomial(place(instruction, component));
      case Op::cast: return is_float(type) ? operand(0) : call(name_of(type));
      case Op::straight_through: return operand(0);
      case Op::negate: return operand(0).scaled(-1);
      case Op::add: return operand(0) + operand(1);
      case Op::subtract: return operand(0) - operand(1);
      case Op::multiply:
      case Op::scale: return operand(0) * operand(1);
      case Op::divide: return is_float(type) ? operand(0) / operand(1) : call("quotient");
      default: return call(ir::info(instruction.op).name);
    }
  }

  const Traced& stencil_;
  const ir::Function& function_;
  Offset back_;
  std::vector<Polynomial> values_;
};

/// Finds the adjoint of each load.
class LoadReverser final : public autodiff::Reverser {
 public:
  struct Adjoint {
    const Instruction* load;
    ir::Values components;  ///< an empty value means zero
    Offset offset{};        ///< from the cell, or zero if the offset is not constant
  };

  LoadReverser(const ir::Function& source, ir::Builder& builder)
      : Reverser(source, builder, {}, autodiff::Activity::of_loads(source, [](int) { return true; })) {}

  std::vector<Adjoint> run_backward() {
    ir::Values seeds;
    for (const Value result : source_.body.yields) {
      seeds.push_back(
          builder_.pure(Op::parameter, source_.type(result), {}, {.immediate = max_axes + std::ssize(seeds)}));
    }
    reverse(source_.body, {}, seeds);
    return std::move(loads_);
  }

 private:
  void reverse_effect(const Instruction& instruction) override {
    if (instruction.op == Op::load) loads_.push_back({&instruction, take(instruction.results)});
  }

  std::vector<Adjoint> loads_;
};

Offset offset_of(const Instruction& load, const Traced& stencil, const Writer& writer) {
  Offset offset{};
  if (std::ssize(load.operands) != stencil.axes) return {};
  for (int axis = 0; axis < stencil.axes; ++axis) {
    const std::optional<double> step = (writer[load.operands[axis]] - writer.coordinate(axis)).number();
    if (!step) return {};
    offset[axis] = static_cast<int>(*step);
  }
  return offset;
}

}  // namespace

std::string forward_text(const KernelIr& kernel, const Labels& labels) {
  const Traced traced(kernel, labels);
  const Writer writer(traced, traced.function);
  std::string text;
  for (int component = 0; const Value value : traced.function.body.yields) {
    text += fmt::format("{} = {}\n", writer.result(component++), writer[value].text());
  }
  return text;
}

/// The text is in gather form: the adjoint of a load at offset d is evaluated at the cell minus d, so that every line
/// adds to the gradient at (i, j, k, l).
std::string adjoint_text(const KernelIr& kernel, const Labels& labels) {
  const Traced traced(kernel, labels);
  ir::Builder builder;
  std::vector<LoadReverser::Adjoint> adjoints = LoadReverser(traced.function, builder).run_backward();
  const ir::Function reversed = builder.finish();
  const Writer at_cell(traced, traced.function);
  for (LoadReverser::Adjoint& adjoint : adjoints) adjoint.offset = offset_of(*adjoint.load, traced, at_cell);
  std::ranges::sort(adjoints, std::greater(), [](const auto& each) { return std::pair(each.offset, each.load); });

  std::map<std::string, Polynomial> sums;
  for (const auto& [load, components, offset] : adjoints) {
    const Writer places(traced, traced.function, offset);
    const Writer terms(traced, reversed, offset);
    for (int index = 0; index < std::ssize(components); ++index) {
      if (!components[index]) continue;
      Polynomial& sum = sums[places.place(*load, index, ".grad")];
      sum = sum + terms[components[index]];
    }
  }
  std::string text;
  for (const auto& [place, sum] : sums) text += fmt::format("{} += {}\n", place, sum.text());
  return text;
}

}  // namespace lacuna::detail::formulas
