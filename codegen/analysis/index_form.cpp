#include "codegen/analysis/index_form.hpp"

#include <climits>
#include <cstdlib>

namespace lacuna::detail::passes {

void IndexForm::add(const Monomial& monomial, std::int64_t coefficient) {
  std::int64_t& sum = terms_[monomial];
  sum += coefficient;
  if (sum == 0) terms_.erase(monomial);
}

std::int64_t IndexForm::constant_term() const {
  const auto term = terms_.find({});
  return term != terms_.end() ? term->second : 0;
}

std::optional<std::int64_t> IndexForm::constant() const {
  return terms_.size() == terms_.count({}) ? std::optional(constant_term()) : std::nullopt;
}

ir::Values IndexForm::variables() const {
  std::set<ir::Value> found;
  for (const auto& [monomial, coefficient] : terms_) found.insert(monomial.begin(), monomial.end());
  return {found.begin(), found.end()};
}

bool IndexForm::is_small() const {
  constexpr std::size_t most_terms = 24;
  constexpr std::size_t highest_degree = 5;
  std::int64_t weight = 0;
  for (const auto& [monomial, coefficient] : terms_) {
    if (monomial.size() > highest_degree) return false;
    weight += std::abs(coefficient);
  }
  return terms_.size() <= most_terms && weight <= INT_MAX;
}

IndexForm::Division IndexForm::divided_by(ir::Value variable) const {
  Division division;
  for (const auto& [monomial, coefficient] : terms_) {
    Monomial others = monomial;
    const auto factor = std::ranges::find(others, variable);
    const bool is_multiple = factor != others.end();
    if (is_multiple) others.erase(factor);
    (is_multiple ? division.quotient : division.remainder).add(others, coefficient);
  }
  return division;
}

IndexForm operator+(IndexForm left, const IndexForm& right) {
  for (const auto& [monomial, coefficient] : right.terms_) left.add(monomial, coefficient);
  return left;
}

IndexForm operator*(const IndexForm& left, const IndexForm& right) {
  IndexForm product;
  for (const auto& [left_monomial, left_coefficient] : left.terms_) {
    for (const auto& [right_monomial, right_coefficient] : right.terms_) {
      IndexForm::Monomial monomial;
      std::ranges::merge(left_monomial, right_monomial, std::back_inserter(monomial));
      product.add(monomial, left_coefficient * right_coefficient);
    }
  }
  return product;
}

}  // namespace lacuna::detail::passes
