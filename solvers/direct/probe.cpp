// Checks for what the backward error misses. A huge answer makes any residual look small, so they probe the inverse.
#include <cfloat>

#include "core/platform/processor.hpp"
#include "solvers/direct/factor.hpp"
#include "solvers/ordering/scramble.hpp"
#include "sparse/storage/reduce.hpp"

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

std::optional<int> Factor::find_dependent_column(double most_left) const {
  const Csr<double>& a = matrix.a;
  std::vector<double> z(a.rows());
  fill_condition_probe(z);

  backend->solve(Side::transposed, {z.data(), a.rows()});
  normalize(z);
  backend->solve(Side::plain, {z.data(), a.rows()});
  if (!(normalize(z) * row_sums.scaled < accuracy.most_growth())) return largest_place(z);

  // The errors of the factorization can hide that growth. But a null vector is one that refinement cannot shrink.
  std::vector<double> error(a.rows());
  for_each_row(*a.context, *a.pattern, [&](int row) {
    double sum = 0;
    matrix.for_each_in_row(row, [&](int column, double value) { sum += value * z[column]; });
    error[row] = sum;
  });
  backend->solve(Side::plain, {error.data(), a.rows()});
  std::ranges::transform(z, error, error.begin(), std::minus());
  if (!(normalize(error) < most_left)) return largest_place(z);
  return std::nullopt;
}

RowSums Factor::norm(Side side) const {
  if (side == Side::plain) return row_sums;
  const std::atomic_ref<double> plain(column_sums.plain);
  const std::atomic_ref<double> scaled(column_sums.scaled);
  if (plain == 0) {
    const RowSums found = largest_row_sums(matrix, side);
    scaled = found.scaled;
    plain = found.plain;
  }
  return {plain, scaled};
}

bool Factor::knows_condition(Side side) const { return std::atomic_ref(conditions[static_cast<int>(side)]) != 0; }

void Factor::note_condition(Side side, double probe_size) const {
  std::atomic_ref(conditions[static_cast<int>(side)]).store(probe_size * norm(side).scaled, std::memory_order_relaxed);
}

double Factor::condition(Side side) const {
  if (!knows_condition(side)) {
    std::vector<double> z(matrix.a.rows());
    fill_condition_probe(z);
    backend->solve(side, {z.data(), matrix.a.rows()});
    note_condition(side, normalize(z));
  }
  return std::atomic_ref(conditions[static_cast<int>(side)]);
}

void fill_condition_probe(std::span<double> probe) {
  run_widely([data = probe.data(), size = static_cast<int>(probe.size())] {
    for (int i = 0; i < size; ++i) data[i] = static_cast<std::int32_t>(scramble(i)) * 0x1p-31;
  });
}

std::vector<double> rounding_noise(int size) {
  std::vector<double> noise(size);
  fill_condition_probe(noise);
  for (double& share : noise) share *= 2 * DBL_EPSILON;
  return noise;
}

/// The bound of Arioli, Demmel and Duff (1989), with random signs in place of the worst ones.
double Factor::estimate_error(Side side, const double* b, const double* x, const double* residual) const {
  const int size = matrix.a.rows();
  const Pattern& pattern = *matrix.a.pattern;
  const double* values = matrix.a.values.get();
  std::vector<double> terms(size);
  if (side == Side::plain) {
    for_each_row(*matrix.a.context, pattern, [&](int row) {
      double sum = 0;
      for (const std::int64_t slot : pattern.slots(row)) sum += std::abs(values[slot] * x[pattern.indices()[slot]]);
      terms[row] = sum;
    });
  } else {
    for_each_entry_by_column(*matrix.a.context, pattern, [&](int row, std::int64_t slot) {
      terms[pattern.indices()[slot]] += std::abs(values[slot] * x[row]);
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
