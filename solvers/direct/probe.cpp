// Checks for what the backward error misses. A huge answer makes any residual look small, so they probe the inverse.
#include <cfloat>
#include <random>

#include "solvers/direct/factor.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// A number in [-0.5, 0.5].
double draw(std::minstd_rand& random) { return static_cast<double>(random()) / std::minstd_rand::max() - 0.5; }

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

std::optional<int> Factor::find_dependent_column(double most_left) const {
  const Csr<double>& a = matrix.a;
  std::vector<double> z(a.rows());
  std::minstd_rand random;
  for (double& value : z) value = draw(random);

  backend->solve(Side::transposed, {z.data(), a.rows()});
  normalize(z);
  backend->solve(Side::plain, {z.data(), a.rows()});
  if (!(normalize(z) * norms[0].scaled < accuracy.most_growth())) return largest_place(z);

  // The errors of the factorization can hide that growth. But a null vector is one that refinement cannot shrink.
  std::vector<double> error(a.rows());
  for_each_row(*a.context, *a.pattern, [&](int row) {
    matrix.for_each_in_row(row, [&](int column, double value) { error[row] += value * z[column]; });
  });
  backend->solve(Side::plain, {error.data(), a.rows()});
  std::ranges::transform(z, error, error.begin(), std::minus());
  if (!(normalize(error) < most_left)) return largest_place(z);
  return std::nullopt;
}

double Factor::condition(Side side) const {
  const std::atomic_ref<double> known(conditions[static_cast<int>(side)]);
  if (const double found = known; found != 0) return found;
  std::vector<double> z(matrix.a.rows());
  std::minstd_rand random;
  for (double& value : z) value = 2 * draw(random);
  backend->solve(side, {z.data(), matrix.a.rows()});
  return known = normalize(z) * norms[static_cast<int>(side)].scaled;
}

std::vector<double> rounding_noise(int size) {
  std::minstd_rand random;
  std::vector<double> noise(size);
  for (double& share : noise) share = 4 * draw(random) * DBL_EPSILON;
  return noise;
}

/// The bound of Arioli, Demmel and Duff (1989), with random signs in place of the worst ones.
double Factor::estimate_error(Side side, const double* b, const double* x, const double* residual) const {
  const int size = matrix.a.rows();
  std::vector<double> terms(size);
  for (int row = 0; row < size; ++row) {
    matrix.a.for_each_in_row(row, [&](int column, double value) {
      terms[side == Side::plain ? row : column] += std::abs(value * x[side == Side::plain ? column : row]);
    });
  }
  std::vector<double> error = rounding_noise(size);
  for (int i = 0; i < size; ++i) {
    error[i] = (residual[i] + error[i] * (terms[i] + std::abs(b[i]))) * matrix.equation_scale(side)[i];
  }
  backend->solve(side, {error.data(), size});
  std::ranges::transform(error, matrix.unknown_scale(side), error.begin(), std::multiplies());
  return normalize(error);
}

}  // namespace lacuna::detail
