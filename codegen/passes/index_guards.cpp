#include "codegen/passes/index_guards.hpp"

#include <climits>

#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/dead_code.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

/// A term below this is a step, whatever it is added to.
constexpr std::int64_t longest_step = 1 << 16;

bool is_sum(Op op) { return op == Op::add || op == Op::subtract || op == Op::negate; }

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

/// Pairs of a value and one that it may be a sum or a copy of.
std::multimap<Value, Value> find_terms(const Function& kernel) {
  std::multimap<Value, Value> terms;
  walk(kernel.body, [&](const Instruction& each) {
    if (is_sum(each.op) || each.op == Op::select || each.op == Op::min || each.op == Op::max) {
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

/// The values on the way from a sum to a coordinate that needs a guard.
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
  return followed;
}

class IndexGuard : public Rewriter {
 public:
  IndexGuard(const Function& kernel, const Signature& signature, std::set<Value> followed, Builder& builder)
      : Rewriter(kernel, builder),
        signature_(signature),
        followed_(std::move(followed)),
        defined_by_(definitions(kernel)) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_access(instruction.op)) return guard(instruction);
    const Op op = instruction.op;
    const auto is_product = [&](Value value) { return products_.contains(value); };
    if (op == Op::multiply || op == Op::shift_left || op == Op::bit_xor ||
        (is_sum(op) && std::ranges::any_of(instruction.operands, is_product))) {
      products_.insert(instruction.result());
    }
    if (std::ranges::none_of(instruction.results, [&](Value result) { return followed_.contains(result); }))
      return copy(instruction);
    if (!instruction.regions.empty()) return carry(instruction);
    Values results = copy(instruction);
    exact_[instruction.result()] = exact_result(instruction, {builder_, results[0]});
    return results;
  }

  Expression narrow(Value value) { return {builder_, mapped(value)}; }
  Expression exact(Value value) {
    return exact_.contains(value) ? Expression(builder_, exact_[value]) : narrow(value).as(Type::i64);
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
    const Expression sum = exact(in[0]).apply(instruction.op, exact(in[1]));
    if (!products_.contains(instruction.result())) return sum;
    const auto is_step = [&](Value term) {
      return (narrow(term).as(Type::u32) + longest_step).below(2 * longest_step);
    };
    return (is_step(in[0]) | is_step(in[1])).select(sum, result.as(Type::i64));
  }

  /// A branch or a serial loop carries the exact values beside its own.
  Values carry(const Instruction& instruction) {
    const bool is_branch = instruction.op == Op::if_;
    const auto count = std::ssize(instruction.results);
    std::vector<std::ptrdiff_t> positions;
    Values initial;
    for (std::ptrdiff_t index = 0; index < count; ++index) {
      if (!followed_.contains(instruction.results[index])) continue;
      positions.push_back(index);
      initial.push_back(is_branch ? Value{} : Value(exact(instruction.operands.end()[index - count])));
    }
    const auto rewrite_region = [&](const Region& region, const Values& arguments, Values& further) {
      for (std::size_t each = 0; !is_branch && each < positions.size(); ++each)
        exact_[region.arguments.end()[positions[each] - count]] = further[each];
      Values yields = inline_region(region, arguments);
      for (std::size_t each = 0; each < positions.size(); ++each) further[each] = exact(region.yields[positions[each]]);
      return yields;
    };
    Values results = copy_carrying(instruction, initial, rewrite_region);
    for (std::size_t each = 0; each < positions.size(); ++each)
      exact_[instruction.results[positions[each]]] = results[count + each];
    results.resize(count);
    return results;
  }

  /// The usual `cell + constant` takes one comparison, in 32 bits.
  Value fits(Value coordinate) {
    if (!exact_.contains(coordinate)) return builder_.constant(Type::boolean, 1);
    const Instruction* const sum = defined_by_[coordinate.id];
    if (sum != nullptr && sum->op == Op::add && !exact_.contains(sum->operands[0]) && !products_.contains(coordinate)) {
      if (const std::optional<Word> word = builder_.constant_of(mapped(sum->operands[1]))) {
        const auto step = static_cast<std::int64_t>(*word);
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
  std::set<Value> products_;      // and the sums of those
  std::map<Value, Value> exact_;  // an i64 for each followed value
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
