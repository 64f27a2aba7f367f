#include "runtime/values/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

template <class T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    default: return a <= b;
  }
}

template <class T>
T float_min(T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
T float_operation(Op op, T a, T b, T c) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::min: return float_min(a, b);
    case Op::max: return -float_min(-a, -b);
    case Op::fma: return std::fma(a, b, c);
    case Op::copysign: return std::copysign(a, b);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::round(a);
    case Op::trunc: return std::trunc(a);
    case Op::scale: return a == 0 || b == 0 ? 0 : a * b;
    case Op::straight_through: return a;
    case Op::tangent_of: return 0;
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::atan2: return std::atan2(a, b);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::exp: return std::exp(a);
    case Op::exp2: return std::exp2(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::log1p: return std::log1p(a);
    case Op::pow: return std::pow(a, b);
    case Op::cbrt: return std::cbrt(a);
    case Op::erf: return std::erf(a);
    case Op::fmod: return std::fmod(a, b);
    case Op::hypot: return std::hypot(a, b);
    default: bug("not an operation on floats");
  }
}

template <class T, class Bits>
Word evaluate_float(Op op, Word a, Word b, Word c) {
  const auto value = [](Word word) { return std::bit_cast<T>(static_cast<Bits>(word)); };
  if (is_comparison(op)) return compare(op, value(a), value(b));
  return std::bit_cast<Bits>(float_operation(op, value(a), value(b), value(c)));
}

/// T is a 64-bit integer with the sign of the operands. The caller cuts the result down to their width.
template <class T>
Word integer_operation(Op op, Word a, Word b, int width) {
  const auto x = static_cast<T>(a);
  const auto y = static_cast<T>(b);
  const bool negative = std::is_signed_v<T> && (a >> 63) != 0;
  const bool by_minus_one = std::is_signed_v<T> && b == ~Word{0};
  const bool shifts_all_out = b >= static_cast<Word>(width);
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return negative ? -a : a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return b == 0 ? 0 : by_minus_one ? -a : static_cast<Word>(x / y);
    case Op::remainder: return b == 0 || by_minus_one ? 0 : static_cast<Word>(x % y);
    case Op::min: return std::min(x, y);
    case Op::max: return std::max(x, y);
    case Op::bit_not: return ~a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return shifts_all_out ? 0 : a << b;
    case Op::shift_right: return shifts_all_out ? -Word{negative} : static_cast<Word>(x >> b);
    case Op::popcount: return std::popcount(a << (64 - width));
    case Op::leading_zeros: return std::min(std::countl_zero(a << (64 - width)), width);
    case Op::trailing_zeros: return std::min(std::countr_zero(a), width);
    default: return is_comparison(op) ? compare(op, x, y) : (bug("not an operation on integers"), false);
  }
}

template <class T>
Word integer_to_float(Type to, T value) {
  // Going through double would round twice.
  return to == Type::f32 ? float_word(to, static_cast<float>(value)) : float_word(to, static_cast<double>(value));
}

}  // namespace

Word evaluate(Op op, Type type, std::span<const Word> operands) {
  const Word a = operands[0];
  const Word b = operands.size() > 1 ? operands[1] : 0;
  const Word c = operands.size() > 2 ? operands[2] : 0;
  if (type == Type::f32) return evaluate_float<float, std::uint32_t>(op, a, b, c);
  if (type == Type::f64) return evaluate_float<double, std::uint64_t>(op, a, b, c);
  return normalize(type, is_signed(type) ? integer_operation<std::int64_t>(op, a, b, bits_of(type))
                                         : integer_operation<std::uint64_t>(op, a, b, bits_of(type)));
}

Word evaluate_cast(Type from, Type to, Word operand) {
  if (!is_float(from)) {
    if (to == Type::boolean) return operand != 0;
    if (!is_float(to)) return normalize(to, operand);
    return is_signed(from) ? integer_to_float(to, static_cast<std::int64_t>(operand)) : integer_to_float(to, operand);
  }
  const double value = float_value(from, operand);
  if (to == Type::boolean) return value != 0;
  if (is_float(to)) return float_word(to, value);
  if (!(value >= -0x1p63 && value < 0x1p64)) return 0;
  return normalize(to, value < 0 ? static_cast<Word>(static_cast<std::int64_t>(value)) : static_cast<Word>(value));
}

Word identity_of(Op combiner, Type type) {
  if (is_float(type)) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return float_word(type, combiner == Op::add ? -0.0 : combiner == Op::min ? infinity : -infinity);
  }
  const Word lowest = is_signed(type) ? normalize(type, Word{1} << (bits_of(type) - 1)) : 0;
  return combiner == Op::add ? 0 : combiner == Op::max ? lowest : normalize(type, ~lowest);
}

}  // namespace lacuna::detail
