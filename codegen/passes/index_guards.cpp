#include "codegen/passes/index_guards.hpp"

#include <climits>

#include "codegen/ir/expression.hpp"
#include "codegen/passes/companion_rewriter.hpp"
#include "codegen/passes/dead_code.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

/// A term below this is a step, whatever it is added to.
constexpr std::int64_t longest_step = 1 << 16;

/// The greatest `float` that fits an `int` is this far below the greatest `int`.
constexpr std::int64_t room_above_floats = 127;

bool is_sum(Op op) { return op == Op::add || op == Op::subtract || op == Op::negate; }
bool is_product(Op op) { return op == Op::multiply || op == Op::shift_left; }

/// Whether a step that wraps around can end in a cell of the resource.
bool reaches_an_end(const Signature& signature, int resource) {
  if (!signature[resource].is_in_tree()) return false;
  const NodeInfo& node = signature.node(resource);
  for (int axis = 0; axis < signature[resource].axes; ++axis) {
    const std::int64_t origin = node.origin[axis];
    if (origin + node.low[axis] < INT_MIN + longest_step || origin + node.high[axis] > INT_MAX - longest_step)
      return true;
  }
  return node.unbounded;
}

/// Pairs of a value and one that it may be a sum, a product or a copy of.
std::multimap<Value, Value> find_terms(const Function& kernel) {
  std::multimap<Value, Value> terms;
  walk(kernel.body, [&](const Instruction& each) {
    if (is_sum(each.op) || is_product(each.op) || each.op == Op::select || each.op == Op::min || each.op == Op::max) {
      for (const Value operand : std::span(each.operands).subspan(each.op == Op::select ? 1 : 0))
        terms.emplace(each.result(), operand);
    }
    if (each.op != Op::if_ && each.op != Op::for_ && each.op != Op::while_) return;
    for (std::ptrdiff_t index = 0, count = std::ssize(each.results); index < count; ++index) {
      const Value result = each.results[index];
      if (each.op != Op::if_) terms.emplace(result, each.operands.end()[index - count]);
      for (const Region& region : each.regions) {
        terms.emplace(result, region.yields[index]);
        if (each.op != Op::if_) terms.emplace(region.arguments.end()[index - count], result);
      }
    }
  });
  return terms;
}

/// A value that only chooses among others needs no exact form, unless a sum or a product is among those.
std::set<Value> keep_those_that_can_wrap(const std::set<Value>& values, const std::multimap<Value, Value>& terms,
                                         const std::vector<const Instruction*>& defined_by) {
  std::multimap<Value, Value> users;
  for (const auto& [user, term] : terms) users.emplace(term, user);
  Values pending;
  std::ranges::copy_if(values, std::back_inserter(pending), [&](Value value) {
    return defined_by[value.id] != nullptr &&
           (is_sum(defined_by[value.id]->op) || is_product(defined_by[value.id]->op));
  });
  std::set<Value> kept;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (!values.contains(value) || !kept.insert(value).second) continue;
    for (auto [user, end] = users.equal_range(value); user != end; ++user) pending.push_back(user->second);
  }
  return kept;
}

/// The values on the way from a sum or a product to a coordinate that needs a guard.
std::set<Value> find_followed(const Function& kernel, const Signature& signature) {
  Values pending;
  walk(kernel.body, [&](const Instruction& each) {
    if (!is_access(each.op) || !reaches_an_end(signature, each.attributes.resource)) return;
    pending = joined(std::move(pending), std::span(each.operands).first(signature[each.attributes.resource].axes));
  });
  if (pending.empty()) return {};
  const std::multimap<Value, Value> terms = find_terms(kernel);
  std::set<Value> followed;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (!terms.contains(value) || !followed.insert(value).second) continue;
    for (auto [term, end] = terms.equal_range(value); term != end; ++term) pending.push_back(term->second);
  }
  return keep_those_that_can_wrap(followed, terms, definitions(kernel));
}

class IndexGuard : public CompanionRewriter {
 public:
  IndexGuard(const Function& kernel, const Signature& signature, std::set<Value> followed, Builder& builder)
      : CompanionRewriter(kernel, builder),
        signature_(signature),
        followed_(std::move(followed)),
        defined_by_(definitions(kernel)) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_access(instruction.op)) return guard(instruction);
    note_origin(instruction);
    if (std::ranges::none_of(instruction.results, [&](Value result) { return followed_.contains(result); }))
      return copy(instruction);
    if (carries_values(instruction.op)) return copy_with_companions(instruction);
    Values results = copy(instruction);
    if (is_sum(instruction.op) || is_product(instruction.op)) note_hash(instruction);
    exact_[instruction.result()] = exact_result(instruction, {builder_, results[0]});
    return results;
  }

  Expression narrow(Value value) { return {builder_, mapped(value)}; }
  Expression exact(Value value) {
    return exact_.contains(value) ? Expression(builder_, exact_[value]) : narrow(value).as(Type::i64);
  }

  Expression is_hash(Value value) {
    return {builder_, is_hash_.contains(value) ? is_hash_[value] : builder_.constant(Type::boolean, 0)};
  }
  Expression is_step(Value term) { return (narrow(term).as(Type::u32) + longest_step).below(2 * longest_step); }

  void note_origin(const Instruction& instruction) {
    const Op op = instruction.op;
    if (info(op).effect != Effect::none) return;
    const auto all_in = [&](const std::set<Value>& values) {
      return std::ranges::all_of(instruction.operands, [&](Value operand) { return values.contains(operand); });
    };
    if (op != Op::extent && all_in(from_host_)) from_host_.insert(instruction.result());
    if (op != Op::extent && op != Op::parameter && all_in(constants_)) constants_.insert(instruction.result());
    if (op == Op::bit_xor) is_hash_[instruction.result()] = builder_.constant(Type::boolean, 1);
  }

  /// A product of constants wraps too, because the Builder may have folded it already.
  void note_hash(const Instruction& instruction) {
    const bool may_be_folded = is_product(instruction.op) && constants_.contains(instruction.result());
    Expression found(builder_, builder_.constant(Type::boolean, may_be_folded ? 1 : 0));
    for (const Value operand : instruction.operands) {
      found = found | is_hash(operand);
      if (instruction.op == Op::multiply && from_host_.contains(operand))
        found = found | ((!is_step(operand)) & (narrow(operand) & 1).equals(1));
    }
    is_hash_[instruction.result()] = found;
  }

  /// A factor that is already out of range stays so when it is clamped, and the product then fits 64 bits.
  Expression exact_factor(Value factor) {
    constexpr std::int64_t beyond = (std::int64_t{1} << 31) + 1;
    return exact_.contains(factor) ? exact(factor).apply(Op::min, beyond).apply(Op::max, -beyond) : exact(factor);
  }

  Value exact_result(const Instruction& instruction, Expression result) {
    const Values& in = instruction.operands;
    switch (instruction.op) {
      case Op::negate: return builder_.compute(Op::negate, {exact(in[0])});
      case Op::select: return narrow(in[0]).select(exact(in[1]), exact(in[2]));
      case Op::min:
      case Op::max: return result.equals(mapped(in[0])).select(exact(in[0]), exact(in[1]));
      default: break;
    }
    const Expression hashes = is_hash(instruction.result());
    if (is_sum(instruction.op)) {
      const Expression wraps = (!(is_step(in[0]) | is_step(in[1]))) & hashes;
      return wraps.select(result.as(Type::i64), exact(in[0]).apply(instruction.op, exact(in[1])));
    }
    const Expression right = instruction.op == Op::multiply ? exact_factor(in[1]) : exact(in[1]).apply(Op::min, 31);
    return hashes.select(result.as(Type::i64), exact_factor(in[0]).apply(instruction.op, right));
  }

  Values companions_of(Value value, Value result) override {
    return followed_.contains(result) ? Values{exact(value)} : Values{};
  }
  void set_companions(Value value, Value result, Values::const_iterator& next) override {
    if (followed_.contains(result)) exact_[value] = *next++;
  }

  /// Whether it is what `checked_conversion` gives for a `float`.
  [[nodiscard]] bool is_converted_float(Value value) const {
    const Instruction* const choice = defined_by_[value.id];
    if (choice == nullptr || choice->op != Op::select) return false;
    const Instruction* const cast = defined_by_[choice->operands[1].id];
    const Instruction* const failure = defined_by_[choice->operands[2].id];
    return cast != nullptr && cast->op == Op::cast && source_.type(cast->operands[0]) == Type::f32 &&
           failure != nullptr && failure->op == Op::constant && failure->attributes.immediate == INT_MIN;
  }

  /// The usual `cell + constant` takes one comparison, in 32 bits.
  Value fits(Value coordinate) {
    if (!exact_.contains(coordinate)) return builder_.constant(Type::boolean, 1);
    const Instruction* const sum = defined_by_[coordinate.id];
    if (sum != nullptr && sum->op == Op::add && !exact_.contains(sum->operands[0]) &&
        !is_hash_.contains(sum->operands[0])) {
      if (const std::optional<Word> word = builder_.constant_of(mapped(sum->operands[1]))) {
        const auto step = static_cast<std::int64_t>(*word);
        if (step > 0 && step <= room_above_floats && is_converted_float(sum->operands[0]))
          return builder_.constant(Type::boolean, 1);
        const Value limit = builder_.constant(Type::i32, (step > 0 ? INT_MAX : INT_MIN) - step);
        const Value base = mapped(sum->operands[0]);
        return builder_.compute(Op::less_equal, step > 0 ? Values{base, limit} : Values{limit, base});
      }
    }
    return exact(coordinate).equals(narrow(coordinate).as(Type::i64));
  }

  Values guard(const Instruction& access) {
    const int resource = access.attributes.resource;
    const auto index = std::span(access.operands).first(signature_[resource].axes);
    const auto is_followed = [&](Value coordinate) { return followed_.contains(coordinate); };
    if (!reaches_an_end(signature_, resource) || std::ranges::none_of(index, is_followed)) return copy(access);
    Instruction guarded{access.op, mapped(access.operands), access.attributes};
    guarded.attributes.is_guarded = true;
    for (const Value coordinate : index) guarded.operands.push_back(fits(coordinate));
    return builder_.add(std::move(guarded), source_.types_of(access.results));
  }

  const Signature& signature_;
  std::set<Value> followed_;
  std::vector<const Instruction*> defined_by_;
  std::set<Value> from_host_;       // computed from constants and parameters alone
  std::set<Value> constants_;       // computed from constants alone
  std::map<Value, Value> is_hash_;  // a boolean for each sum, product and exclusive or
  std::map<Value, Value> exact_;    // an i64 for each followed value
};

}  // namespace

std::optional<Function> guard_indices(const Function& kernel, const Signature& signature, Builder::Mode mode) {
  std::set<Value> followed = find_followed(kernel, signature);
  if (followed.empty()) return std::nullopt;
  Builder builder(mode);
  Function guarded = IndexGuard(kernel, signature, std::move(followed), builder).run();
  remove_dead_code(guarded);
  return guarded;
}

}  // namespace lacuna::detail::passes
