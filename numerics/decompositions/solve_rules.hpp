// Solves, inverses and determinants that are differentiated by their own rules (Giles, 2008), which reuse the factor.
// For a solve that takes about n^2 operations, where going back through the elimination would take n^3.
#pragma once

#include <utility>

#include "numerics/decompositions/substitution.hpp"

namespace lacuna::detail::elimination {

/// The adjoints of a rule's matrix and of its other operand. An empty one is zero.
template <class T>
struct Adjoints {
  Block<T> matrix;
  Block<T> operand{};
};

/// `function(factor, operand)`, where `rule(factor, result, adjoint of the result)` gives the Adjoints.
///
/// The rule answers for the whole dependence on the matrix, so the rest of the factor gets adjoints of zero. It is an
/// input all the same, so that a higher derivative can follow it through the rule's own code.
template <class T, class Function, class Rule>
Block<T> with_factor_rule(Factor<T> factor, Block<T> operand, const Function& function, const Rule& rule) {
  const std::array inputs{&factor.matrix,        &operand,           &factor.triangles, &factor.row_scales,
                          &factor.column_scales, &factor.pivot_rows, &factor.validity};
  Variable next;
  const auto rebind = [&](Block<T>* block) {
    for (Variable& each : block->variables()) each = std::exchange(next, next + 1);
  };
  std::vector<Variable> all;
  for (const Block<T>* input : inputs) all.insert(all.end(), input->variables().begin(), input->variables().end());

  next = begin_with_rule(all, std::source_location::current());
  std::ranges::for_each(inputs, rebind);
  Block<T> result = function(factor, operand);
  Block<T> adjoint = result;
  const auto count = static_cast<int>(result.variables().size());

  next = record_yield(result.variables(), static_cast<int>(all.size()) + 2 * count);
  std::ranges::for_each(inputs, rebind);
  rebind(&result);
  rebind(&adjoint);
  const Adjoints<T> adjoints = rule(factor, result, adjoint);
  std::ranges::fill(all, variable_as<T>(Var<T>()));
  std::ranges::copy(adjoints.operand.variables(), std::ranges::copy(adjoints.matrix.variables(), all.begin()).out);

  next = record_yield(all, count);
  rebind(&result);  // the third region perturbs nothing
  next = record_yield(result.variables(), count);
  record_end();
  rebind(&result);
  return result;
}

/// The rule of a solve is another solve, which has a rule of its own for as many `orders` of derivative as are left.
template <class T>
Block<T> differentiable_solution(const Factor<T>& factor, Side side, const Block<T>& b, int orders = 2) {
  if (orders == 0) return solution(factor, side, b);
  const auto function = [&](const Factor<T>& own, const Block<T>& right) { return solution(own, side, right); };
  const auto rule = [&](const Factor<T>& own, const Block<T>& x, const Block<T>& adjoint) {
    const Block<T> of_b = differentiable_solution(own, opposite(side), adjoint, orders - 1);
    return Adjoints<T>{side == Side::plain ? -of_b * x.transposed() : -x * of_b.transposed(), of_b};
  };
  return with_factor_rule(factor, b, function, rule);
}

template <class T>
Block<T> differentiable_inverse(const Factor<T>& factor) {
  const auto function = [](const Factor<T>& own, const Block<T>&) {
    return solution(own, Side::plain, Block<T>::identity(own.size()));
  };
  const auto rule = [](const Factor<T>&, const Block<T>& inverse, const Block<T>& adjoint) {
    return Adjoints<T>{inverse.transposed() * -adjoint * inverse.transposed()};
  };
  return with_factor_rule(factor, {}, function, rule);
}

/// Gives `value` the derivative of the determinant, or of its logarithm.
template <class T>
Var<T> as_determinant(const Factor<T>& factor, const Var<T>& value, bool is_logarithm) {
  const auto function = [](const Factor<T>&, const Block<T>& given) { return given; };
  const auto rule = [&](const Factor<T>& own, const Block<T>& result, const Block<T>& adjoint) {
    // The adjoint comes last, or forward mode would take a determinant of zero times a failed inverse as zero.
    const Block<T> slopes = differentiable_inverse(own).transposed();
    return Adjoints<T>{(is_logarithm ? slopes : slopes * result(0)) * adjoint(0)};
  };
  return with_factor_rule(factor, Block<T>(value), function, rule)(0);
}

/// The determinant as a polynomial, by expansion along the first column. It is less accurate than the product of the
/// pivots, but has derivatives where the matrix is singular.
template <class T>
Var<T> cofactor_expansion(const Block<T>& a) {
  const int size = a.rows();
  if (size == 1) return +a(0, 0);
  Var<T> sum;
  for (int k = 0; k < size; ++k) {
    const Block<T> rest(size - 1, size - 1,
                        [&](int row, int column) { return a(row < k ? row : row + 1, column + 1); });
    sum = fma(k % 2 == 0 ? a(k, 0) : -a(k, 0), cofactor_expansion(rest), sum);
  }
  return sum;
}

}  // namespace lacuna::detail::elimination
