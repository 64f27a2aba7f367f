#include "codegen/ir/builder.hpp"

#include <algorithm>

namespace lacuna::detail::ir {

Builder::Builder(Mode mode, std::span<const Type> arguments) : mode_(mode), scopes_(1) {
  for (const Type type : arguments) scopes_[0].region.arguments.push_back(new_value(type, 0, {}));
}

Function Builder::finish(Values yields) {
  function_.body = std::move(scopes_.front().region);
  function_.body.yields = std::move(yields);
  return std::move(function_);
}

Value Builder::new_value(Type type, int depth, Key key) {
  function_.types.push_back(type);
  origins_.push_back({depth, std::move(key)});
  return {static_cast<int>(origins_.size()) - 1};
}

std::optional<Word> Builder::constant_of(Value value) const {
  const Key& key = origins_[value.id].key;
  return key.op == Op::constant ? std::optional<Word>(key.immediate) : std::nullopt;
}

Value Builder::constant(Type type, Word word) {
  return pure(Op::constant, type, {}, {.immediate = static_cast<std::int64_t>(normalize(type, word))});
}

Value Builder::compute(Op op, Values operands) {
  const Type result = is_comparison(op) ? Type::boolean : type(operands.back());
  return pure(op, result, std::move(operands));
}

/// An operation is hoisted out of loops, but not out of a branch alone, which may be there to avoid its cost.
int Builder::depth_for(const Key& key) const {
  const int current = static_cast<int>(scopes_.size()) - 1;
  if (mode_ == Mode::literal) return current;
  if (key.operands.empty()) return 0;
  int depth = 0;
  for (const Value operand : key.operands) depth = std::max(depth, origins_[operand.id].depth);
  while (depth < current && !scopes_[depth + 1].is_loop) ++depth;
  return depth;
}

Value Builder::pure(Op op, Type type, Values operands, Attributes attributes) {
  Key key{op, type, std::move(operands), attributes.immediate, attributes.resource};
  if (mode_ == Mode::optimizing) {
    if (const Value simpler = simplify(key)) return simpler;
    for (const Scope& scope : scopes_) {
      if (const auto found = scope.known.find(key); found != scope.known.end()) return found->second;
    }
  }
  const int depth = depth_for(key);
  const Value result = new_value(type, depth, key);
  Scope& scope = scopes_[depth];
  scope.region.body.push_back({op, key.operands, std::move(attributes), {}, {result}, location_});
  scope.known.emplace(std::move(key), result);
  return result;
}

/// A launch keeps only its first fault, so a check that repeats an earlier one is as needless as one that cannot fail.
bool Builder::note_check(const Instruction& check) {
  if (is_checked(check.operands[0], check.attributes)) return false;
  scopes_.back().known.emplace(key_of_check(check.operands[0], check.attributes), Value{});
  return true;
}

bool Builder::is_checked(Value condition, const Attributes& check) const {
  const Key key = key_of_check(condition, check);
  return constant_of(condition) == Word{1} ||
         std::ranges::any_of(scopes_, [&](const Scope& scope) { return scope.known.contains(key); });
}

Builder::Key Builder::key_of_check(Value condition, const Attributes& check) {
  return {Op::check, Type::boolean, {condition}, check.passive ? -1 : check.immediate};
}

Values Builder::add(Instruction instruction, std::span<const Type> result_types) {
  if (instruction.op == Op::check && mode_ == Mode::optimizing && !note_check(instruction)) return {};
  const int depth = static_cast<int>(scopes_.size()) - 1;
  for (const Type type : result_types) instruction.results.push_back(new_value(type, depth, {}));
  instruction.location = location_;
  return scopes_.back().region.body.emplace_back(std::move(instruction)).results;
}

Region Builder::region(Op owner, std::span<const Type> argument_types, const Body& body) {
  const int depth = static_cast<int>(scopes_.size());
  Values arguments;
  for (const Type type : argument_types) arguments.push_back(new_value(type, depth, {}));
  scopes_.push_back({.region = {arguments}, .is_loop = is_loop(owner)});
  Values yields = body(arguments);
  Region result = std::move(scopes_.back().region);
  scopes_.pop_back();
  result.yields = std::move(yields);
  return result;
}

Values Builder::if_(Value condition, const Branch& then, const Branch& otherwise) {
  if (const auto known = constant_of(condition); known && mode_ == Mode::optimizing) {
    return *known != 0 ? then() : otherwise();
  }
  Instruction branch{Op::if_, {condition}};
  branch.regions.push_back(region(Op::if_, {}, [&](const Values&) { return then(); }));
  branch.regions.push_back(region(Op::if_, {}, [&](const Values&) { return otherwise(); }));
  const std::vector<Type> types = function_.types_of(branch.regions[0].yields);
  if (mode_ == Mode::optimizing && types.empty()) join_with_previous(branch);
  return add(std::move(branch), types);
}

/// If only pure operations lie between `branch` and an earlier `if` on the same condition, merges the earlier `if` into
/// `branch`.
void Builder::join_with_previous(Instruction& branch) {
  std::vector<Instruction>& body = scopes_.back().region.body;
  const auto previous = std::find_if(body.rbegin(), body.rend(),
                                     [](const Instruction& each) { return info(each.op).effect != Effect::none; });
  if (previous == body.rend() || previous->op != Op::if_ || previous->operands != branch.operands) return;
  // A deactivation takes effect when the outermost branch ends.
  if (!previous->results.empty() || scopes_.size() == 1) return;
  for (std::size_t side = 0; side < branch.regions.size(); ++side) {
    std::vector<Instruction>& first = previous->regions[side].body;
    std::ranges::move(branch.regions[side].body, std::back_inserter(first));
    branch.regions[side].body = std::move(first);
  }
  body.erase(std::next(previous).base());
}

Values Builder::while_(const Values& initial, const Body& test, const Body& body) {
  const std::vector<Type> types = types_of(initial);
  Instruction loop{Op::while_, initial};
  loop.regions.push_back(region(Op::while_, types, test));
  loop.regions.push_back(region(Op::while_, types, body));
  return add(std::move(loop), types);
}

void Builder::when(Value condition, const std::function<void()>& then) {
  const Branch taken = [&] {
    then();
    return Values{};
  };
  if_(condition, taken, [] { return Values{}; });
}

void Builder::for_(Value begin, Value end, const std::function<void(Value)>& body) {
  for_(begin, end, {}, [&](const Values& arguments) {
    body(arguments[0]);
    return Values{};
  });
}

Values Builder::for_(Value begin, Value end, const Values& initial, const Body& body) {
  Instruction loop{Op::for_, joined({begin, end}, initial)};
  loop.regions.push_back(region(Op::for_, types_of(joined({begin}, initial)), body));
  return add(std::move(loop), types_of(initial));
}

}  // namespace lacuna::detail::ir
