// The operations of the IR. codegen/ir/op_table.cpp gives the name, operand types and effect of each.
#pragma once

#include <cstdint>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna::detail {

// clang-format off
enum class Op : std::uint8_t {
  // Inputs and arithmetic. All are total: whatever can go wrong is a separate `check`.
  constant, parameter, extent, cast, bit_cast, select,
  negate, abs, add, subtract, multiply, divide, remainder, min, max,
  bit_not, bit_and, bit_or, bit_xor, shift_left, shift_right, popcount, leading_zeros, trailing_zeros,
  equal, not_equal, less, less_equal,
  fma, copysign, sqrt, floor, ceil, round, trunc, scale, straight_through, tangent_of,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
  exp, exp2, expm1, log, log2, log10, log1p, pow, cbrt, erf, fmod, hypot,

  // Control.
  if_, for_, while_, check, reduce,

  // Only before lowering.
  load, store, atomic, fetch, is_active, claim, deactivate, append, print, parallel_for, for_each,
  with_rule, gradient, tangents, save, restore,

  // Only after lowering.
  lane, element, invariant_read, read, write, update, fetch_update, fetch_add, prefetch, test_bit, set_bit, shift_lanes,
  group_by, each_lane, accumulate, cached, compare_exchange, barrier, call,
};
// clang-format on

constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::less_equal; }

/// What a `deactivate` does.
enum class Removal : std::uint8_t { to_background, to_interior, whole_list };

/// One argument of a `print`.
struct PrintedValue {
  ElementType type;
  bool is_matrix;
};

}  // namespace lacuna::detail
