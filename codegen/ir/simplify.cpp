// The Builder's rewriting rules. None changes a single bit of any result, so a kernel gives the same answer whether a
// captured number is compiled in or passed as a parameter.
#include <cstdlib>

#include "codegen/ir/builder.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::ir {

namespace {

/// Whether this is a sum of two `int`s that wraps around. Such sums stay as they are, for `guard_indices` to see.
bool overflows_int(Op op, Type type, Word left, Word right) {
  if (type != Type::i32 || (op != Op::add && op != Op::subtract)) return false;
  const Word exact = op == Op::add ? left + right : left - right;
  return exact != normalize(type, exact);
}

/// Whether folding would hide from `guard_indices` that a sum wraps around, or that a term of the sum is part of a
/// hash.
bool matters_to_guards(Op op, Type type, std::span<const Word> operands) {
  constexpr std::int64_t least_hash = 1 << 24;
  if (op == Op::negate) return overflows_int(Op::subtract, type, 0, operands[0]);
  if (type == Type::i32 && (op == Op::multiply || op == Op::shift_left || op == Op::bit_xor))
    return std::abs(static_cast<std::int64_t>(evaluate(op, type, operands))) >= least_hash;
  return operands.size() == 2 && overflows_int(op, type, operands[0], operands[1]);
}

}  // namespace

Value Builder::simplify(Key& key) {
  if (key.op == Op::select) return simplify_select(key);
  if (key.op == Op::element) return constant_of(key.operands[1]) == Word{0} ? key.operands[0] : Value{};
  if (key.op == Op::cast && type(key.operands[0]) == key.type) return key.operands[0];
  if (key.op == Op::bit_cast && constant_of(key.operands[0])) return constant(key.type, *constant_of(key.operands[0]));
  if (key.op != Op::cast && info(key.op).domain == Domain::special) return {};
  if (const Value folded = fold(key)) return folded;
  return key.operands.size() == 2 && !is_float(type(key.operands[0])) ? simplify_integer(key) : Value{};
}

Value Builder::fold(const Key& key) {
  if (is_transcendental(key.op)) return {};  // the host's maths library rounds differently from the kernels'
  std::vector<Word> words;
  for (const Value operand : key.operands) {
    const std::optional<Word> word = constant_of(operand);
    if (!word) return {};
    words.push_back(*word);
  }
  const Type from = type(key.operands[0]);
  if (matters_to_guards(key.op, from, words)) return {};
  return constant(key.type,
                  key.op == Op::cast ? evaluate_cast(from, key.type, words[0]) : evaluate(key.op, from, words));
}

Value Builder::simplify_select(const Key& key) {
  if (const auto condition = constant_of(key.operands[0])) return key.operands[*condition != 0 ? 1 : 2];
  return key.operands[1] == key.operands[2] ? key.operands[1] : Value{};
}

Value Builder::simplify_integer(Key& key) {
  const bool commutes = key.op == Op::add || key.op == Op::multiply || key.op == Op::bit_and || key.op == Op::bit_or;
  if (commutes && constant_of(key.operands[0])) std::swap(key.operands[0], key.operands[1]);
  const std::optional<Word> right = constant_of(key.operands[1]);
  return right ? simplify_with_constant(key.op, key.operands[0], *right) : Value{};
}

Value Builder::simplify_with_constant(Op op, Value left, Word right) {
  const Type of = type(left);
  const bool all_ones = right == normalize(of, ~Word{0});
  const auto add_constant = [&](Value base, Word term) { return compute(Op::add, {base, constant(of, term)}); };
  switch (op) {
    case Op::add: {
      if (right == 0) return left;
      const Key inner = origins_[left.id].key;
      const std::optional<Word> term = inner.op == Op::add ? constant_of(inner.operands[1]) : std::nullopt;
      return term && !overflows_int(op, of, *term, right) ? add_constant(inner.operands[0], *term + right) : Value{};
    }
    case Op::subtract: return overflows_int(op, of, 0, right) ? Value{} : add_constant(left, -right);
    case Op::multiply: return right == 1 ? left : right == 0 ? constant(of, 0) : Value{};
    case Op::divide: return right == 1 ? left : Value{};
    case Op::remainder: return right == 1 ? constant(of, 0) : Value{};
    case Op::bit_and: return all_ones ? left : right == 0 ? constant(of, 0) : Value{};
    case Op::bit_or: return right == 0 ? left : all_ones ? constant(of, right) : Value{};
    case Op::shift_left:
    case Op::shift_right: return right == 0 ? left : Value{};
    default: return {};
  }
}

}  // namespace lacuna::detail::ir
