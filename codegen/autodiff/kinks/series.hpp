// Taylor series in t of the values of code along a line x + t d, for small positive t.
#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::autodiff {

/// The coefficients, as doubles, starting from the constant one. A coefficient that is not known is NaN.
using Series = ir::Values;

/// A quotient is kept as two series for as long as possible, since its denominator may be zero at t = 0.
struct Fraction {
  Series top;
  Series bottom{};  ///< empty for 1
};

class SeriesArithmetic {
 public:
  /// Enough for the slope of a quotient whose denominator has a fivefold zero.
  static constexpr std::size_t length = 7;

  /// Terms that cancel but for the rounding errors of `type` sum to exactly zero.
  SeriesArithmetic(ir::Builder& builder, Type type) : builder_(builder), type_(type) {}

  Series line(ir::Value value, ir::Value slope);
  /// For a smooth operation on floats, or the root of a double zero.
  Fraction apply(Op op, std::span<const Fraction> operands);
  Series weighted_sum(const ir::Values& weights, std::span<const Fraction> operands);
  /// Cancels the zeros that top and bottom share, and divides. A pole gives an infinity.
  Series resolve(Fraction fraction);
  /// Whether top and bottom share more zeros than `resolve` can cancel.
  ir::Value is_beyond_reach(const Fraction& fraction);

 private:
  ir::Value number(double value) { return builder_.real(Type::f64, value); }
  [[nodiscard]] bool is_zero(ir::Value value) const { return builder_.constant_of(value) == Word{0}; }
  [[nodiscard]] bool is_constant(const Series& series) const;
  ir::Value times(ir::Value a, ir::Value b);
  ir::Value total(const ir::Values& terms);

  Series add(const Series& a, const Series& b, double sign = 1);
  Series multiply(const Series& a, const Series& b);
  Series divide(const Series& a, const Series& b);
  Series select(ir::Value condition, const Series& a, const Series& b);
  Series without_first(const Series& series);
  Series root(const Series& series);
  Fraction power(const Series& base, Series exponent);
  Series apply_plain(Op op, const std::vector<Series>& operands);
  Series integrate(Op op, const std::vector<Series>& operands);
  Series partial(Op op, std::vector<Series> operands, int operand);

  ir::Builder& builder_;
  Type type_;
};

}  // namespace lacuna::detail::autodiff
