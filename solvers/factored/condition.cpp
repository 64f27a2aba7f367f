// The 1-norm of an inverse, from products with it and with its transpose (Hager, 1984; Higham, 1988).
#include <lacuna/solvers/factor_queries.hpp>

#include "solvers/factored/host_factor.hpp"
#include "solvers/singular/fallback.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

double estimate_norm_of_inverse(const Factor& factor) {
  constexpr int most_steps = 5;
  const int size = factor.matrix.a.rows();
  const auto solved = [&](Side side, Eigen::VectorXd x) {
    substitute(factor, side, {x.data(), size});
    return x;
  };
  // |A^-1 x| is convex, so it is largest at a corner of the unit ball. Each step goes to the steepest corner.
  Eigen::VectorXd y = solved(Side::plain, Eigen::VectorXd::Constant(size, 1.0 / size));
  double best = y.lpNorm<1>();
  for (int step = 0; step < most_steps; ++step) {
    Eigen::Index corner = 0;
    solved(Side::transposed, y.unaryExpr([](double value) { return value < 0 ? -1.0 : 1.0; }))
        .cwiseAbs()
        .maxCoeff(&corner);
    y = solved(Side::plain, Eigen::VectorXd::Unit(size, corner));
    if (!(y.lpNorm<1>() > best)) break;
    best = y.lpNorm<1>();
  }
  // This vector catches the matrices whose cancellations mislead that climb.
  for (int i = 0; i < size; ++i) y[i] = (i % 2 == 0 ? 1 : -1) * (1 + static_cast<double>(i) / size);
  return std::max(best, solved(Side::plain, y).lpNorm<1>() / y.lpNorm<1>());
}

}  // namespace

template <class T>
double estimate_condition(const DirectSolver<T>& solver) {
  if (SingularFallback<T>::factor_of(solver)) return INFINITY;
  const Factor& factor = nonsingular_factor_of(solver);
  if (factor.matrix.a.rows() == 0) return 1;
  return compute_for("condition_estimate",
                     [&] { return norm(factor.matrix.a, Norm::one) * estimate_norm_of_inverse(factor); });
}

template double estimate_condition(const DirectSolver<float>&);
template double estimate_condition(const DirectSolver<double>&);

}  // namespace lacuna::detail
