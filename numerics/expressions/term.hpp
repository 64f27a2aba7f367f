#pragma once

#include <lacuna/numerics/elementwise.hpp>

#include "tape/for_numerics.hpp"

namespace lacuna::detail::expressions {

class FieldLeaf;

/// A node of an expression: an array, a field, or a formula of other terms. It never changes, so expressions share
/// their parts.
struct Term {
  std::vector<int> extents{};  ///< None for a Scalar or a field.
  int size_bound = 1;          ///< An upper bound on the number of terms in the expression.
  bool is_differentiable = false;

  std::shared_ptr<ArrayState> array{};
  std::shared_ptr<const ArrayView> view{};
  std::optional<ArrayState::Version> pinned{};  ///< unless the array is read at once

  std::shared_ptr<const FieldLeaf> field{};

  std::vector<std::shared_ptr<const Term>> operands{};
  Formula formula{};
};

/// An array's expression with more terms is computed at once. That bounds each kernel, and every recursion over terms.
inline constexpr int most_terms = 256;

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
