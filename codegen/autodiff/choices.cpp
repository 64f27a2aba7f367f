#include "codegen/autodiff/choices.hpp"

#include <functional>

#include "codegen/autodiff/vocabulary.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

class ChoiceFinder {
 public:
  ChoiceFinder(const Function& kernel, const Signature& signature)
      : kernel_(kernel), signature_(signature), definitions_(definitions(kernel)) {
    walk(kernel.body, [&](const Instruction& each) {
      const bool is_serial_loop = each.op == Op::for_ || each.op == Op::while_;
      for (const Region& region : each.regions) {
        // The counter of a `for_` follows from its bounds alone.
        for (std::size_t index = each.op == Op::for_ ? 1 : 0; is_serial_loop && index < region.arguments.size();
             ++index)
          definitions_[region.arguments[index].id] = &each;
      }
    });
  }

  [[nodiscard]] std::set<Value> find() const {
    Values placing;
    Values checked;
    Values subtracted;
    std::set<Value> whole_parts;
    walk(kernel_.body, [&](const Instruction& each) {
      if (each.op == Op::if_ && any_instruction(each, std::bind_front(&ChoiceFinder::moves, this)))
        placing.push_back(each.operands[0]);
      if (each.op == Op::store) placing = joined(std::move(placing), selections_of(each));
      if (each.op == Op::check) checked.push_back(each.operands[0]);
      if (is_access(each.op)) placing = joined(std::move(placing), places_of(each));
      if (each.op != Op::subtract || !is_float(kernel_.type(each.result()))) return;
      for (const Value operand : each.operands) {
        const Instruction* const source = definitions_[operand.id];
        if (source != nullptr && source->op == Op::cast) subtracted.push_back(source->operands[0]);
        if (source != nullptr && is_rounding(source->op)) whole_parts.insert({operand, source->operands[0]});
      }
    });
    std::set<Value> choices = decisions_behind(placing);
    for (const Value cell : decisions_behind(subtracted)) choices.erase(cell);
    // A comparison that only tests whether a conversion fits is no choice: if it is false, the launch fails.
    for (const Value test : decisions_behind(checked)) {
      if (is_comparison(definitions_[test.id]->op) && only_guards(test, checked)) choices.erase(test);
    }
    std::erase_if(choices, [&](Value choice) {
      const Instruction& decision = *definitions_[choice.id];
      return decision.op == Op::cast && is_among(decision.operands[0], whole_parts);
    });
    return choices;
  }

 private:
  static bool is_rounding(Op op) { return op == Op::floor || op == Op::ceil || op == Op::round || op == Op::trunc; }

  /// The coordinates of an access, and any integers that it stores.
  [[nodiscard]] std::span<const Value> places_of(const Instruction& access) const {
    return is_write(access.op) || access.op == Op::append ? std::span(access.operands)
                                                          : coordinates_of(access, signature_);
  }

  /// Whether the stored value was loaded from another place.
  [[nodiscard]] bool is_from_elsewhere(Value value, const Instruction& store) const {
    const Instruction* const source = definitions_[value.id];
    return source != nullptr && source->op == Op::load && !source->operands.empty() &&
           !std::ranges::equal(source->operands, coordinates_of(store, signature_));
  }

  /// Whether the write moves an element, as a sort's exchange or an append to a list does.
  [[nodiscard]] bool moves(const Instruction& write) const {
    const auto is_moved = [&](Value value) { return is_from_elsewhere(value, write); };
    return write.op == Op::claim ||
           (write.op == Op::store && std::ranges::any_of(components_of(write, signature_), is_moved));
  }

  /// The conditions by which a store picks the element that it moves.
  [[nodiscard]] Values selections_of(const Instruction& store) const {
    const auto is_moved = [&](Value value) { return is_from_elsewhere(value, store); };
    Values conditions;
    for (const Value component : components_of(store, signature_)) {
      const Instruction* const source = definitions_[component.id];
      if (source != nullptr && source->op == Op::select && std::ranges::any_of(source->operands, is_moved))
        conditions.push_back(source->operands[0]);
    }
    return conditions;
  }

  /// Whether the test is one of the conditions, or a factor of one.
  [[nodiscard]] bool only_guards(Value test, const Values& conditions) const {
    return std::ranges::any_of(conditions, [&](Value condition) {
      const Instruction* const source = definitions_[condition.id];
      return condition == test ||
             (source != nullptr && source->op == Op::bit_and && only_guards(test, source->operands));
    });
  }

  /// Whether `value` is in `values`, perhaps after rounding or clamping.
  [[nodiscard]] bool is_among(Value value, const std::set<Value>& values) const {
    if (values.contains(value)) return true;
    const Instruction* const source = definitions_[value.id];
    if (source == nullptr || !(is_rounding(source->op) || source->op == Op::min || source->op == Op::max)) return false;
    return std::ranges::any_of(source->operands, [&](Value operand) { return is_among(operand, values); });
  }

  /// The conversions and comparisons of floats that the integers among these values are computed from.
  [[nodiscard]] std::set<Value> decisions_behind(Values pending) const {
    std::set<Value> decisions;
    std::vector<bool> is_seen(kernel_.types.size());
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      const Instruction* const source = definitions_[value.id];
      if (is_seen[value.id] || is_float(kernel_.type(value)) || source == nullptr || is_access(source->op)) continue;
      is_seen[value.id] = true;
      const bool decides = source->op == Op::cast || source->op == Op::bit_cast || is_comparison(source->op);
      if (decides && is_float(kernel_.type(source->operands[0]))) decisions.insert(value);
      pending = joined(std::move(pending), source->operands);
      for (const Region& region : source->regions) {
        pending = joined(std::move(pending), region.yields);
        walk(region, [&](const Instruction& inner) {
          if (inner.op == Op::reduce) pending.push_back(inner.operands[0]);
        });
      }
    }
    return decisions;
  }

  const Function& kernel_;
  const Signature& signature_;
  std::vector<const Instruction*> definitions_;  // for a loop-carried value, its loop
};

class ChoiceHasher : public Rewriter {
 public:
  ChoiceHasher(const Function& kernel, std::set<Value> choices, int total)
      : Rewriter(kernel), choices_(std::move(choices)), total_(total) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) {
      Values results = copy(instruction, [&](const Region& body, const Values& cell) {
        cell_ = cell;
        return inline_region(body, cell);
      });
      cell_.clear();
      return results;
    }
    // The regions of a rule have no effects.
    const bool was_in_rule = std::exchange(is_in_rule_, is_in_rule_ || instruction.op == Op::with_rule);
    Values results = copy(instruction);
    is_in_rule_ = was_in_rule;
    if (!is_in_rule_ && results.size() == 1 && choices_.contains(instruction.result())) add_to_hash(results[0]);
    return results;
  }

  /// Each choice of each iteration has an odd weight of its own, so a change in any one of them changes the sum.
  void add_to_hash(Value choice) {
    constexpr std::int64_t odd_multiplier = 0x2545'f491'4f6c'dd1d;
    Expression weight(builder_, builder_.constant(Type::i64, ++sites_ * odd_multiplier));
    for (const Value coordinate : cell_) weight = (weight + builder_.cast(Type::i64, coordinate)) * odd_multiplier;
    const Expression term = ((weight ^ (weight >> 29)) | 1) * builder_.cast(Type::i64, choice);
    builder_.add({Op::atomic, {term}, {.resource = total_}});
  }

  std::set<Value> choices_;
  int total_;
  Values cell_;
  Word sites_ = 0;
  bool is_in_rule_ = false;
};

}  // namespace

std::optional<Function> hash_choices(const Function& kernel, Bindings& bindings) {
  std::set<Value> choices = ChoiceFinder(kernel, bindings.signature()).find();
  if (choices.empty()) return std::nullopt;
  return ChoiceHasher(kernel, std::move(choices), bindings.scalar(Type::i64)).run();
}

}  // namespace lacuna::detail::autodiff
