// Text that keeps linear combinations flat, so that a formula shows the weight of each value.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lacuna::detail::formulas {

/// A constant plus a weighted sum of pieces of text. The pieces keep the order in which they first appeared.
class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(double constant) : constant_(constant) {}
  /// The text must bind tighter than a sum. Throws UsageError if it is too long to be read.
  explicit Polynomial(std::string text);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other.scaled(-1); }
  /// A product of two sums is not expanded.
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator/(const Polynomial& other) const;
  [[nodiscard]] Polynomial scaled(double factor) const;

  /// Empty unless the polynomial is a constant.
  [[nodiscard]] std::optional<double> number() const {
    return terms_.empty() ? std::optional(constant_) : std::nullopt;
  }

  /// With numbers rounded to seven digits.
  [[nodiscard]] std::string text() const;

 private:
  struct Term {
    double weight;
    std::string text;
  };

  /// The whole polynomial as one term.
  [[nodiscard]] Term as_factor() const;

  std::vector<Term> terms_;
  double constant_ = 0;
};

}  // namespace lacuna::detail::formulas
