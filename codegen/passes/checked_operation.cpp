#include "codegen/passes/checked_operation.hpp"

#include <cmath>

#include "codegen/ir/evaluate.hpp"
#include "codegen/ir/fault.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

void check(Builder& builder, Value condition, FaultKind kind) {
  builder.add({Op::check, {condition}, {.immediate = static_cast<int>(kind)}});
}

/// Whether the float `value`, with its fraction dropped, fits the integer type.
Value fits(Builder& builder, Value value, Type integer) {
  const Type real = builder.type(value);
  const auto constant = [&](double number) { return builder.constant(real, float_word(real, number)); };
  const double end = std::ldexp(1.0, bits_of(integer) - (is_signed(integer) ? 1 : 0));
  const double lowest = is_signed(integer) ? -end : 0;
  const bool has_fractions_there = float_value(real, float_word(real, lowest - 1)) < lowest;
  const Value above = has_fractions_there ? builder.compute(Op::less, {constant(lowest - 1), value})
                                          : builder.compute(Op::less_equal, {constant(lowest), value});
  return builder.compute(Op::bit_and, {above, builder.compute(Op::less, {value, constant(end)})});
}

/// A float that does not fit becomes an integer that is outside every layout and array, so it cannot be a wild index.
Value float_to_integer(Builder& builder, Value value, Type integer) {
  const Value good = fits(builder, value, integer);
  check(builder, good, FaultKind::bad_conversion);
  const Value outside = builder.constant(integer, identity_of(is_signed(integer) ? Op::max : Op::min, integer));
  return builder.compute(Op::select, {good, builder.cast(integer, value), outside});
}

}  // namespace

Value checked_operation(Builder& builder, Op op, Type result, const Values& operands) {
  if (op == Op::cast && is_float(builder.type(operands[0])) && is_integer(result)) {
    return float_to_integer(builder, operands[0], result);
  }
  if ((op == Op::divide || op == Op::remainder) && is_integer(result)) {
    check(builder, builder.compute(Op::not_equal, {operands[1], builder.constant(result, 0)}),
          FaultKind::division_by_zero);
  }
  return builder.pure(op, result, operands);
}

}  // namespace lacuna::detail::passes
