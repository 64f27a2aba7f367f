#include "codegen/passes/checked_operation.hpp"

#include <cmath>

#include "runtime/values/evaluate.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

void check(Builder& builder, Value condition, FaultKind kind) {
  builder.add({Op::check, {condition}, {.immediate = static_cast<int>(kind)}});
}

/// Whether the float `value`, with its fraction dropped, fits the integer type.
Value fits(Builder& builder, Value value, Type integer) {
  const Type real = builder.type(value);
  const auto constant = [&](double number) { return builder.real(real, number); };
  const double end = std::ldexp(1.0, bits_of(integer) - (is_signed(integer) ? 1 : 0));
  const double lowest = is_signed(integer) ? -end : 0;
  const bool has_fractions_there = float_value(real, float_word(real, lowest - 1)) < lowest;
  const Value above = has_fractions_there ? builder.compute(Op::less, {constant(lowest - 1), value})
                                          : builder.compute(Op::less_equal, {constant(lowest), value});
  return builder.compute(Op::bit_and, {above, builder.compute(Op::less, {value, constant(end)})});
}

/// The same for an integer.
Value survives_cast(Builder& builder, Value value, Type integer) {
  const Type wide = builder.type(value);
  if (!is_signed(wide))
    return builder.compute(Op::less_equal, {value, builder.constant(wide, identity_of(Op::min, integer))});
  return builder.compute(Op::equal, {builder.cast(wide, builder.cast(integer, value)), value});
}

}  // namespace

Conversion checked_conversion(Builder& builder, Type integer, Value value) {
  const Value good =
      is_float(builder.type(value)) ? fits(builder, value, integer) : survives_cast(builder, value, integer);
  check(builder, good, FaultKind::bad_conversion);
  const Value outside = builder.constant(integer, identity_of(is_signed(integer) ? Op::max : Op::min, integer));
  return {builder.compute(Op::select, {good, builder.cast(integer, value), outside}), good};
}

void check_divisor(Builder& builder, Op op, Value right) {
  const Type type = builder.type(right);
  if ((op != Op::divide && op != Op::remainder) || !is_integer(type)) return;
  check(builder, builder.compute(Op::not_equal, {right, builder.constant(type, 0)}), FaultKind::division_by_zero);
}

Value checked_operation(Builder& builder, Op op, Type result, const Values& operands) {
  check_divisor(builder, op, operands.back());
  return builder.pure(op, result, operands);
}

}  // namespace lacuna::detail::passes
