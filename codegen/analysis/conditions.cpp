#include "codegen/analysis/conditions.hpp"

#include <bit>

namespace lacuna::detail::passes {

using namespace ir;

namespace {

/// The step between two iterations in which the accesses meet, if it is one constant.
std::optional<std::vector<std::int64_t>> step_between(const MemoryAccess& a, const MemoryAccess& b, std::size_t axes) {
  std::vector<std::int64_t> step(axes);
  std::set<int> known_axes;
  for (std::size_t axis = 0; axis < a.subscripts.size(); ++axis) {
    const Subscript& ours = a.subscripts[axis];
    const Subscript& theirs = b.subscripts[axis];
    if (ours.loop_axis < 0 || ours.shifted || ours.base != theirs.base) continue;
    step[ours.loop_axis] = std::int64_t{ours.offset} - theirs.offset;
    known_axes.insert(ours.loop_axis);
  }
  return known_axes.size() == axes ? std::optional(step) : std::nullopt;
}

}  // namespace

Conditions::Conditions(const LoopAccesses& loop) : loop_(loop) { visit(loop.loop().regions[0], {}); }

void Conditions::visit(const Region& region, Place place) {
  place.path.push_back(&region);
  for (const Instruction& instruction : region.body) {
    if (is_access(instruction.op)) places_[&instruction] = place;
    for (const Region& inner : instruction.regions) {
      Place inside = place;
      if (instruction.op == Op::if_)
        add_fact(inside.facts, {instruction.operands[0], &inner == instruction.regions.data()});
      visit(inner, std::move(inside));
    }
  }
}

std::optional<std::int64_t> Conditions::constant_of(Value value) const {
  const Instruction* const made = loop_.indices().definition(value);
  return made != nullptr && made->op == Op::constant ? std::optional(made->attributes.immediate) : std::nullopt;
}

/// Adds what follows from the fact too. `continue_`, `and_` and `or_` leave branches that yield a constant on one side.
void Conditions::add_fact(std::vector<Fact>& facts, Fact fact) const {
  if (std::ranges::count(facts, fact) > 0) return;
  facts.push_back(fact);
  const Instruction* const made = loop_.indices().definition(fact.condition);
  if (made == nullptr) return;
  if (made->op == Op::bit_not) add_fact(facts, {made->operands[0], !fact.holds});
  if (made->op == (fact.holds ? Op::bit_and : Op::bit_or)) {
    for (const Value operand : made->operands) add_fact(facts, {operand, fact.holds});
  }
  if (made->op != Op::if_) return;
  const auto result = std::ranges::find(made->results, fact.condition) - made->results.begin();
  for (const int side : {0, 1}) {
    if (constant_of(made->regions[1 - side].yields[result]) != (fact.holds ? 0 : 1)) continue;
    add_fact(facts, {made->operands[0], side == 0});
    add_fact(facts, {made->regions[side].yields[result], fact.holds});
  }
}

bool Conditions::runs_whenever(const MemoryAccess& first, const MemoryAccess& second) const {
  return std::ranges::count(place_of(second).path, region_of(first)) > 0;
}

bool Conditions::finds_cell_active(const MemoryAccess& access) const {
  const ResourceType& accessed = loop_.signature()[access.resource()];
  return std::ranges::any_of(place_of(access).facts, [&](const Fact& fact) {
    const Instruction* const test = loop_.indices().definition(fact.condition);
    if (!fact.holds || test == nullptr || test->op != Op::is_active) return false;
    const ResourceType& asked = loop_.signature()[test->attributes.resource];
    return asked.tree == accessed.tree && asked.node == accessed.node &&
           std::ranges::equal(test->operands, access.index());
  });
}

std::optional<Conditions::Congruence> Conditions::congruence_of(Fact fact) const {
  const IndexAnalysis& indices = loop_.indices();
  const Instruction* const test = indices.definition(fact.condition);
  if (test == nullptr) return std::nullopt;
  if (test->op == Op::cast) return congruence_of(test->operands[0], 0, !fact.holds);
  if (test->op != Op::equal && test->op != Op::not_equal) return std::nullopt;
  const int fixed = indices.is_invariant(test->operands[0]) ? 0 : 1;
  const Value other = test->operands[fixed];
  if (!indices.is_invariant(other)) return std::nullopt;
  const std::optional<std::int64_t> number = constant_of(other);
  return congruence_of(test->operands[1 - fixed], number ? IndexForm(*number) : IndexForm(other),
                       fact.holds == (test->op == Op::equal));
}

/// From `remainder == other`, or from `remainder != other`.
std::optional<Conditions::Congruence> Conditions::congruence_of(Value remainder, const IndexForm& other,
                                                                bool equal) const {
  const IndexAnalysis& indices = loop_.indices();
  const Instruction* const made = indices.definition(remainder);
  if (made == nullptr || (made->op != Op::remainder && made->op != Op::bit_and)) return std::nullopt;
  const bool is_mask = made->op == Op::bit_and;
  const std::int64_t right = constant_of(made->operands[1]).value_or(0);
  if (right <= 0 || right >= INT32_MAX) return std::nullopt;
  const std::int64_t modulus = is_mask ? right + 1 : right;
  // Only powers of two keep their remainders when a sum wraps around.
  if (!std::has_single_bit(static_cast<std::uint64_t>(modulus))) return std::nullopt;

  const Instruction* const dividend = indices.definition(made->operands[0]);
  const bool is_parity_of_xor = modulus == 2 && dividend != nullptr && dividend->op == Op::bit_xor;
  const IndexForm form = is_parity_of_xor
                             ? indices.form_of(dividend->operands[0]) + indices.form_of(dividend->operands[1])
                             : indices.form_of(made->operands[0]);
  if (equal) return Congruence{form, modulus};
  // `x % 2 != 1` holds for the negative odd numbers too.
  const std::optional<IndexForm> lowest = is_parity_of_xor ? std::nullopt : indices.lowest(form);
  const bool has_two_remainders = is_mask || (lowest && indices.is_never_negative(*lowest));
  if (modulus == 2 && (other == 0 || (other == 1 && has_two_remainders))) return Congruence{form, modulus};
  return std::nullopt;
}

bool Conditions::is_broken_by(const Congruence& congruence, std::span<const std::int64_t> step) const {
  IndexForm rest = congruence.form;
  std::int64_t change = 0;
  for (std::size_t axis = 0; axis < step.size(); ++axis) {
    auto [stride, remainder] = rest.divided_by(loop_.loop().regions[0].arguments[axis]);
    const std::optional<std::int64_t> constant = stride.constant();
    if (!constant) return false;
    change += *constant % congruence.modulus * (step[axis] % congruence.modulus);
    rest = std::move(remainder);
  }
  return loop_.indices().is_invariant(rest) && change % congruence.modulus != 0;
}

bool Conditions::keep_apart(const MemoryAccess& a, const MemoryAccess& b) const {
  const auto step = step_between(a, b, loop_.loop().regions[0].arguments.size());
  return step && std::ranges::any_of(place_of(a).facts, [&](const Fact& fact) {
           if (std::ranges::count(place_of(b).facts, fact) == 0) return false;
           const std::optional<Congruence> congruence = congruence_of(fact);
           return congruence && is_broken_by(*congruence, *step);
         });
}

}  // namespace lacuna::detail::passes
