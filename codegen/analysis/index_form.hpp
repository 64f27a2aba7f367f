#pragma once

#include <map>
#include <optional>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

/// An index as a polynomial with whole coefficients, such as `i * width + j - 1`. Its variables are values of the IR.
/// Most forms are affine in a loop's coordinates, with strides that may be known only at run time.
class IndexForm {
 public:
  /// A product of variables, in increasing order. That of the constant term is empty.
  using Monomial = ir::Values;
  using Terms = std::map<Monomial, std::int64_t>;

  IndexForm(std::int64_t constant = 0) { add({}, constant); }
  explicit IndexForm(ir::Value variable) { add({variable}, 1); }

  /// None has a coefficient of 0.
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] std::int64_t constant_term() const;
  /// Its value, if it has no variable.
  [[nodiscard]] std::optional<std::int64_t> constant() const;
  /// In increasing order, with no repeats.
  [[nodiscard]] ir::Values variables() const;
  /// Whether it has few terms, of low degree, whose coefficients fit an `int`. Products of such forms cannot overflow.
  [[nodiscard]] bool is_small() const;

  struct Division;
  /// This form as `quotient * variable + remainder`, where the remainder does not have the variable.
  [[nodiscard]] Division divided_by(ir::Value variable) const;

  friend IndexForm operator+(IndexForm left, const IndexForm& right);
  friend IndexForm operator*(const IndexForm& left, const IndexForm& right);
  friend IndexForm operator-(const IndexForm& left, const IndexForm& right) { return left + right * -1; }
  bool operator==(const IndexForm&) const = default;

 private:
  void add(const Monomial& monomial, std::int64_t coefficient);

  Terms terms_;
};

struct IndexForm::Division {
  IndexForm quotient;
  IndexForm remainder;
};

}  // namespace lacuna::detail::passes
