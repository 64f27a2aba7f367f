#pragma once

#include <lacuna/numerics/elementwise.hpp>

#include "tape/for_numerics.hpp"

namespace lacuna::detail::expressions {

/// A node of an expression: an array, or a formula of other terms. It never changes, so expressions share their parts.
struct Term {
  int axes = 0;
  bool is_single = false;  ///< The term has one element, which is broadcast.
  int size_bound = 1;      ///< An upper bound on the number of terms in the expression.

  std::shared_ptr<ArrayState> array{};
  std::optional<ArrayState::Version> pinned{};  ///< unless the array is read at once

  std::vector<std::shared_ptr<const Term>> operands{};
  Formula formula{};
};

/// The value of a lazy array.
class Expression final : public PendingValue {
 public:
  explicit Expression(std::shared_ptr<const Term> term);

  void evaluate(const ArrayHandle& array) const override;
  [[nodiscard]] bool try_to_store(const ArrayHandle& target) const override;

  [[nodiscard]] const std::shared_ptr<const Term>& term() const { return term_; }
  /// Whether the expression was made in this thread's innermost scope of differentiation. Also true if it was made
  /// outside any scope, and the thread is in none now.
  [[nodiscard]] bool is_in_current_scope() const;

 private:
  std::shared_ptr<const Term> term_;
  std::weak_ptr<PendingArrays> scope_;
};

}  // namespace lacuna::detail::expressions
