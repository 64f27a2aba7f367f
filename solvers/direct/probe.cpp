// Checks for what the backward error misses. A huge answer makes any residual look small, so they probe the inverse.
#include <cfloat>

#include "core/platform/processor.hpp"
#include "solvers/direct/factor.hpp"
#include "solvers/direct/precise_residual.hpp"
#include "solvers/ordering/scramble.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// Divides by the largest magnitude, and returns it.
double normalize(std::span<double> z) {
  double most = 0;
  for (const double value : z) most = larger(most, std::abs(value));
  for (double& value : z) value /= most;
  return most;
}

int largest_place(std::span<const double> z) {
  return static_cast<int>(std::ranges::max_element(z, {}, [](double value) { return std::abs(value); }) - z.begin());
}

}  // namespace

std::optional<int> Factor::find_dependent_column(double most_left) {
  const Csr<double>& a = matrix.a;
  Workspaces::Lease room(backend->workspaces(), a.context->memory(), 2 * std::int64_t{a.rows()});
  const std::span<double> z(room.data(), a.rows());
  const std::span<double> error(room.data() + a.rows(), a.rows());
  fill_condition_probe(z);

  backend->solve(Side::transposed, {z.data(), a.rows()});
  normalize(z);
  backend->solve(Side::plain, {z.data(), a.rows()});
  least_condition = normalize(z) * row_sums.scaled;
  if (!(least_condition < accuracy.most_growth())) return largest_place(z);

  // The errors of the factorization can hide that growth. But a null vector is one that refinement cannot shrink.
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
  return larger(std::atomic_ref(conditions[static_cast<int>(side)]), least_condition);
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

/// The inherent error is the bound of Arioli, Demmel and Duff (1989), with random signs in place of the worst ones.
ForwardError Factor::estimate_error(Side side, const double* b, const double* x, double* residual) const {
  const int size = matrix.a.rows();
  const Pattern& pattern = *matrix.a.pattern;
  const double* values = matrix.a.values.get();
  std::vector<PreciseResidual> sums(b, b + size);
  if (side == Side::plain) {
    for_each_row(*matrix.a.context, pattern, [&](int row) {
      PreciseResidual sum = sums[row];
      for (const std::int64_t slot : pattern.slots(row)) sum.subtract(values[slot], x[pattern.indices()[slot]]);
      sums[row] = sum;
    });
  } else {
    for_each_entry_by_column(*matrix.a.context, pattern, [&](int row, std::int64_t slot) {
      sums[pattern.indices()[slot]].subtract(values[slot], x[row]);
    });
  }

  std::vector<double> errors = rounding_noise(size);
  errors.resize(2 * errors.size());
  const std::span<double> inherent = std::span(errors).first(size);
  const std::span<double> present = std::span(errors).last(size);
  for (int i = 0; i < size; ++i) {
    residual[i] = sums[i].value();
    present[i] = residual[i] * matrix.equation_scale(side)[i];
    inherent[i] *= sums[i].terms() * matrix.equation_scale(side)[i];
  }
  backend->solve(side, {errors.data(), size, 2});
  const auto largest_unscaled = [&](std::span<double> error) {
    std::ranges::transform(error, matrix.unknown_scale(side), error.begin(), std::multiplies());
    return normalize(error);
  };
  return {largest_unscaled(present), largest_unscaled(inherent)};
}

}  // namespace lacuna::detail
