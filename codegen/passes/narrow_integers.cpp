#include "codegen/passes/narrow_integers.hpp"

#include <bit>
#include <ranges>

#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class IntegerNarrower : public Rewriter {
 public:
  IntegerNarrower(const Function& kernel, const Signature& signature)
      : Rewriter(kernel), leads_to_index_(kernel.types.size()) {
    std::vector<const Instruction*> instructions;
    walk(kernel.body, [&](const Instruction& each) { instructions.push_back(&each); });
    for (const Instruction* each : std::views::reverse(instructions)) {
      const bool is_used_in_index = info(each->op).effect == Effect::none && leads_to_index_[each->result().id];
      const std::size_t count = is_access(each->op) ? signature[each->attributes.resource].axes
                                : is_used_in_index  ? each->operands.size()
                                                    : 0;
      for (const Value operand : std::span(each->operands).first(count)) leads_to_index_[operand.id] = true;
    }
  }

 private:
  struct Range {
    std::int64_t low;
    std::int64_t high;
  };

  /// An i32 of the source, in a narrower type.
  struct Narrow {
    Value value;
    Range range;
    bool is_constant = false;
  };

  static Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

  static std::optional<Type> type_for(Range range) {
    if (range.low >= 0 && range.high <= UINT8_MAX) return Type::u8;
    if (range.low >= INT16_MIN && range.high <= INT16_MAX) return Type::i16;
    return range.low >= 0 && range.high <= UINT16_MAX ? std::optional(Type::u16) : std::nullopt;
  }

  static std::optional<Range> range_of(Op op, Range a, Range b) {
    switch (op) {
      case Op::add: return Range{a.low + b.low, a.high + b.high};
      case Op::subtract: return Range{a.low - b.high, a.high - b.low};
      case Op::multiply: {
        const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
        return Range{low, high};
      }
      case Op::abs: return Range{0, std::max(-a.low, a.high)};
      case Op::min: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
      case Op::max: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
      case Op::select: return hull(a, b);
      case Op::bit_and:
      case Op::bit_or:
      case Op::bit_xor:
        if (a.low < 0 || b.low < 0) return std::nullopt;
        return Range{0, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(a.high, b.high) + 1)) - 1};
      case Op::shift_right:
        return b.low == b.high && b.low >= 0 && b.low < 16 ? std::optional(Range{a.low >> b.low, a.high >> b.low})
                                                           : std::nullopt;
      case Op::divide:
        return b.low == b.high && b.low > 0 ? std::optional(Range{a.low / b.low, a.high / b.low}) : std::nullopt;
      default: return is_comparison(op) ? std::optional(Range{0, 0}) : std::nullopt;
    }
  }

  Values rewrite(const Instruction& instruction) override {
    if (info(instruction.op).effect != Effect::none ||
        (instruction.op != Op::constant && leads_to_index_[instruction.result().id]))
      return copy(instruction);
    if (instruction.op == Op::cast && narrow_.contains(instruction.operands[0]))
      return {builder_.cast(source_.type(instruction.result()), narrow_.at(instruction.operands[0]).value)};
    if (const Value result = compute_narrowly(instruction)) return {result};
    Values results = copy(instruction);
    if (source_.type(instruction.result()) == Type::i32) note_if_narrow(instruction, results[0]);
    return results;
  }

  void note_if_narrow(const Instruction& instruction, Value result) {
    if (instruction.op == Op::constant) {
      const Range range{instruction.attributes.immediate, instruction.attributes.immediate};
      if (type_for(range)) narrow_[instruction.result()] = {result, range, true};
    } else if (instruction.op == Op::cast && bits_of(source_.type(instruction.operands[0])) <= 16) {
      const Type from = source_.type(instruction.operands[0]);
      const std::int64_t count = std::int64_t{1} << bits_of(from);
      const std::int64_t low = is_signed(from) ? -count / 2 : 0;
      narrow_[instruction.result()] = {mapped(instruction.operands[0]), {low, low + count - 1}};
    }
  }

  Value compute_narrowly(const Instruction& instruction) {
    const auto numbers = std::span(instruction.operands).subspan(instruction.op == Op::select ? 1 : 0);
    const auto is_narrow = [&](Value value) { return narrow_.contains(value); };
    const auto is_constant = [&](Value value) { return narrow_.at(value).is_constant; };
    if (!std::ranges::all_of(numbers, is_narrow) || std::ranges::all_of(numbers, is_constant)) return {};
    const Range left = narrow_.at(numbers.front()).range;
    const Range right = narrow_.at(numbers.back()).range;
    const std::optional<Range> range = range_of(instruction.op, left, right);
    const std::optional<Type> type = range ? type_for(hull(*range, hull(left, right))) : std::nullopt;
    if (!type) return {};

    Values operands = mapped(instruction.operands);
    for (std::size_t index = 0; index < numbers.size(); ++index)
      operands[operands.size() - numbers.size() + index] = builder_.cast(*type, narrow_.at(numbers[index]).value);
    const Value result = builder_.compute(instruction.op, operands);
    if (is_comparison(instruction.op)) return result;
    narrow_[instruction.result()] = {result, *range};
    return builder_.cast(Type::i32, result);
  }

  std::vector<bool> leads_to_index_;  // such values keep the form `base + constant`
  std::map<Value, Narrow> narrow_;
};

}  // namespace

Function narrow_integers(const Function& kernel, const Signature& signature) {
  return IntegerNarrower(kernel, signature).run();
}

}  // namespace lacuna::detail::passes
