#include "codegen/ir/printer.hpp"

#include <fmt/ranges.h>

#include "runtime/values/fault.hpp"

namespace lacuna::detail::ir {
namespace {

std::string literal(Type type, Word word) {
  if (type == Type::boolean) return word != 0 ? "true" : "false";
  if (type == Type::f32) return fmt::format("{:#}f", static_cast<float>(float_value(type, word)));
  if (type == Type::f64) return fmt::format("{:#}", float_value(type, word));
  return is_signed(type) ? std::to_string(static_cast<std::int64_t>(word)) : std::to_string(word);
}

std::string immediate_text(const Instruction& instruction) {
  const std::int64_t immediate = instruction.attributes.immediate;
  switch (instruction.op) {
    case Op::check: return fmt::format(" {}", check_names[immediate]);
    case Op::shift_lanes: {
      const auto shift = std::bit_cast<LaneShift>(immediate);
      return fmt::format(" [by {} of {}, stride {}]", shift.distance, shift.extent, shift.stride);
    }
    case Op::read:
    case Op::write:
    case Op::accumulate:
      return instruction.attributes.offsets.empty() ? "" : fmt::format(" {}", instruction.attributes.offsets);
    case Op::for_: return immediate == 0 ? "" : fmt::format(" [{} lanes]", immediate);
    case Op::deactivate:
    case Op::cached:
    case Op::save:
    case Op::restore:
    case Op::parameter:
    case Op::extent:
    case Op::reduce:
    case Op::element:
    case Op::call: return fmt::format(" [{}]", immediate);
    default: return "";
  }
}

std::string attribute_text(const Instruction& instruction) {
  const Attributes& attributes = instruction.attributes;
  std::string text;
  const Op op = instruction.op;
  if (op == Op::atomic || op == Op::fetch || op == Op::update || op == Op::fetch_update || op == Op::reduce ||
      op == Op::accumulate) {
    text += fmt::format(".{}", info(attributes.combiner).name);
  }
  constexpr const char* reaches[] = {"",         ".all_lanes", ".whole_row", ".shared",  ".watched",
                                     ".on_chip", ".indexed",   ".clustered", ".streamed"};
  text += reaches[static_cast<int>(attributes.reach)];
  if (attributes.independent) text += ".independent";
  if (attributes.is_checked) text += ".checked";
  if (attributes.in_order) text += ".in_order";
  if (attributes.passive) text += ".passive";
  if (attributes.is_exclusive) text += ".exclusive";
  if (attributes.component >= 0) text += fmt::format(".component_{}", attributes.component);
  if (attributes.resource >= 0) text += fmt::format(" @{}", attributes.resource);
  return text + immediate_text(instruction);
}

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function), names_(function.types.size()) {}

  std::string run() {
    print_region(function_.body, 0);
    return text_ + "\n";
  }

 private:
  std::string define(const Values& values) {
    std::string list;
    for (const Value value : values) {
      names_[value.id] = fmt::format("%{}", next_number_++);
      list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", names_[value.id], name_of(function_.type(value)));
    }
    return list;
  }

  [[nodiscard]] std::string use(const Values& values) const {
    std::string list;
    for (const Value value : values) list += (list.empty() ? " " : ", ") + names_[value.id];
    return list;
  }

  void start_line(int depth) { text_ += fmt::format("\n{:{}}", "", 2 * depth); }

  void print_region(const Region& region, int depth) {
    text_ += region.arguments.empty() ? "{" : fmt::format("({}) {{", define(region.arguments));
    for (const Instruction& instruction : region.body) print_instruction(instruction, depth + 1);
    if (!region.yields.empty()) {
      start_line(depth + 1);
      text_ += "yield" + use(region.yields);
    }
    start_line(depth);
    text_ += "}";
  }

  void print_instruction(const Instruction& instruction, int depth) {
    if (instruction.op == Op::constant) {
      names_[instruction.result().id] = literal(function_.type(instruction.result()), instruction.attributes.immediate);
      return;
    }
    start_line(depth);
    if (!instruction.results.empty()) text_ += define(instruction.results) + " = ";
    text_ += fmt::format("{}{}{}", info(instruction.op).name, attribute_text(instruction), use(instruction.operands));
    for (const Region& region : instruction.regions) {
      const bool second = &region != instruction.regions.data();
      if (second && instruction.op == Op::if_ && region.body.empty() && region.yields.empty()) continue;
      text_ += !second ? " " : instruction.op == Op::if_ ? " else " : " do ";
      print_region(region, depth);
    }
  }

  const Function& function_;
  std::vector<std::string> names_;
  int next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Function& function) { return Printer(function).run(); }

std::string print(const Signature& signature) {
  std::string text;
  for (int index = 0; index < std::ssize(signature.list); ++index)
    text += fmt::format("@{} = {}\n", index, signature.describe(index));
  return text;
}

}  // namespace lacuna::detail::ir
