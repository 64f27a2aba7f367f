// Backward error does not expose a singular matrix: a huge answer makes any residual look small. This does.
#include <random>

#include "solvers/direct/factor.hpp"
#include "sparse/reduce.hpp"

namespace lacuna::detail {
namespace {

/// Divides by the largest magnitude, and returns it.
double normalize(std::vector<double>& z) {
  double most = 0;
  for (const double value : z) most = larger(most, std::abs(value));
  for (double& value : z) value /= most;
  return most;
}

int largest_place(const std::vector<double>& z) {
  return static_cast<int>(std::ranges::max_element(z, {}, [](double value) { return std::abs(value); }) - z.begin());
}

}  // namespace

std::optional<int> Factor::find_dependent_column() const {
  const Csr<double>& a = matrix.a;
  std::vector<double> z(a.rows());
  std::minstd_rand random;
  for (double& value : z) value = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;

  backend->solve(Side::transposed, {z.data(), a.rows()});
  normalize(z);
  backend->solve(Side::plain, {z.data(), a.rows()});
  if (!(normalize(z) * norms[0].scaled < accuracy.most_growth())) return largest_place(z);

  // The errors of the factorization can hide that growth. But a null vector is one that refinement cannot shrink.
  constexpr double least_shrinking = 0.25;
  std::vector<double> error(a.rows());
  for_each_row(*a.context, *a.pattern, [&](int row) {
    matrix.for_each_in_row(row, [&](int column, double value) { error[row] += value * z[column]; });
  });
  backend->solve(Side::plain, {error.data(), a.rows()});
  std::ranges::transform(z, error, error.begin(), std::minus());
  if (!(normalize(error) < least_shrinking)) return largest_place(z);
  return std::nullopt;
}

}  // namespace lacuna::detail
