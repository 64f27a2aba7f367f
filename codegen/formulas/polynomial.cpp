#include "codegen/formulas/polynomial.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace lacuna::detail::formulas {

Polynomial::Polynomial(std::string text) {
  // A value that is used twice is written twice, so the text can double with each operation.
  constexpr std::size_t longest = 1'000'000;
  if (text.size() > longest) fail("the formula of this stencil has more than {} characters; print its parts", longest);
  terms_.push_back({1, std::move(text)});
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  sum.constant_ += other.constant_;
  for (const Term& term : other.terms_) {
    const auto alike = std::ranges::find(sum.terms_, term.text, &Term::text);
    alike != sum.terms_.end() ? void(alike->weight += term.weight) : sum.terms_.push_back(term);
  }
  std::erase_if(sum.terms_, [](const Term& term) { return term.weight == 0; });
  return sum;
}

Polynomial Polynomial::scaled(double factor) const {
  if (factor == 0) return {};
  Polynomial result = *this;
  if (constant_ != 0) result.constant_ *= factor;
  for (Term& term : result.terms_) term.weight *= factor;
  return result;
}

Polynomial::Term Polynomial::as_factor() const {
  if (terms_.empty()) return {constant_, "1"};
  if (terms_.size() == 1 && constant_ == 0) return terms_[0];
  const double unit = std::abs(terms_[0].weight);
  return {unit, fmt::format("({})", scaled(1 / unit).text())};
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  if (number()) return other.scaled(constant_);
  if (other.number()) return scaled(other.constant_);
  const Term left = as_factor();
  const Term right = other.as_factor();
  const bool is_reciprocal = right.text.starts_with("1 / ");
  return Polynomial(left.text + (is_reciprocal ? right.text.substr(1) : " * " + right.text))
      .scaled(left.weight * right.weight);
}

Polynomial Polynomial::operator/(const Polynomial& other) const {
  if (other.number()) return scaled(1 / other.constant_);
  const Term left = as_factor();
  Term right = other.as_factor();
  if (right.text == other.terms_[0].text && right.text.find_first_of("*/") != std::string::npos) {
    right.text = fmt::format("({})", right.text);
  }
  return Polynomial(fmt::format("{} / {}", left.text, right.text)).scaled(left.weight / right.weight);
}

std::string Polynomial::text() const {
  std::string result;
  const auto append = [&](double weight, const std::string& factor) {
    if (weight < 0) result += result.empty() ? "-" : " - ";
    if (!(weight < 0) && !result.empty()) result += " + ";
    const std::string size = fmt::format("{:.7g}", std::abs(weight));
    result += factor.empty() ? size : size == "1" ? factor : fmt::format("{} * {}", size, factor);
  };
  for (const Term& term : terms_) append(term.weight, term.text);
  if (constant_ != 0 || terms_.empty()) append(constant_, "");
  return result;
}

}  // namespace lacuna::detail::formulas
