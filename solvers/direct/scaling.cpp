#include "solvers/direct/scaling.hpp"

#include <atomic>
#include <numbers>

#include "solvers/direct/powers_of_two.hpp"
#include "solvers/ordering/graph.hpp"
#include "solvers/ordering/matching.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

constexpr int largest_exponent = 1000;

/// A power of two near 1 / sqrt(magnitude). It is 1 for a magnitude in [0.5, 4), and for one that cannot be scaled.
double inverse_root(double magnitude) {
  if (!(magnitude > 0) || std::isinf(magnitude)) return 1;
  return power_of_two(-binary_exponent(magnitude) / 2);
}

/// Moves each scale halfway to the one that would bring its largest entry to 1. Returns whether any moved.
bool rescale(ContextState& context, std::vector<double>& scales, const std::vector<double>& largest_entries) {
  std::atomic<bool> moved = false;
  context.parallel_for(std::ssize(scales), vector_grain, [&](std::int64_t begin, std::int64_t end) {
    bool any = false;
    for (std::int64_t i = begin; i < end; ++i) {
      const double factor = inverse_root(largest_entries[i]);
      if (factor == 1) continue;
      const double scale =
          std::clamp(scales[i] * factor, power_of_two(-largest_exponent), power_of_two(largest_exponent));
      any |= scale != std::exchange(scales[i], scale);
    }
    if (any) moved = true;
  });
  return moved;
}

double largest_in_row(const Csr<double>& a, int row, double scale, std::span<const double> column_scales) {
  const int* columns = a.pattern->indices();
  double most = 0;
  for (const std::int64_t slot : a.pattern->slots(row)) {
    most = std::max(most, std::abs(a.values[slot]) * scale * column_scales[columns[slot]]);
  }
  return most;
}

/// Ruiz's sweeps, from the given scales. If the two are one vector, only rows are read. A scale of 0 stays, and hides
/// its row and column. The scales of `kept_rows` stay too.
void sweep_scales(const Csr<double>& a, std::vector<double>& rows, std::vector<double>& columns,
                  std::span<const int> kept_rows = {}) {
  // Each sweep halves the exponents that remain, so this many cover the range of a double.
  constexpr int most_sweeps = 16;
  ContextState& context = *a.context;
  std::vector<double> in_row(a.rows());
  std::vector<double> in_column;
  bool moved = true;
  for (int sweep = 0; sweep < most_sweeps && moved; ++sweep) {
    for_each_row(context, *a.pattern, [&](int row) { in_row[row] = largest_in_row(a, row, rows[row], columns); });
    for (const int row : kept_rows) in_row[row] = 1;
    moved = false;
    if (&rows != &columns) {
      in_column.assign(a.rows(), 0);
      for_each_entry_by_column(context, *a.pattern, [&](int row, std::int64_t slot) {
        const int column = a.pattern->indices()[slot];
        in_column[column] = std::max(in_column[column], std::abs(a.values[slot]) * rows[row] * columns[column]);
      });
      moved = rescale(context, columns, in_column);
    }
    moved |= rescale(context, rows, in_row);
  }
}

/// The power of two that brings a magnitude into [1, 2), or 1 if there is none.
double inverse_power(double magnitude) {
  if (!(magnitude > 0) || std::isinf(magnitude)) return 1;
  return power_of_two(std::clamp(-binary_exponent(magnitude), -largest_exponent, largest_exponent));
}

/// The scale that leaves no more than `outliers` of a dense row's entries above 2, and its diagonal below 4.
double scale_of_dense_row(const Csr<double>& a, int row, std::span<const double> scales, std::int64_t outliers) {
  std::vector<double> magnitudes{0};
  a.for_each_in_row(row, [&](int column, double value) {
    if (const double magnitude = std::abs(value) * scales[column]; magnitude > 0) magnitudes.push_back(magnitude);
  });
  const auto typical = magnitudes.begin() + std::min(outliers, std::ssize(magnitudes) / 8);
  std::ranges::nth_element(magnitudes, typical, std::greater());
  return inverse_power(std::max(*typical, std::sqrt(std::abs(a.coeff(row, row)))));
}

/// Elimination along a chain or a strip adds up a dense row's entries, and a sum that dwarfs the pivots would delay
/// them all. So this scales each dense row by its sum, and not by its largest entry. The two vectors may be one.
void shrink_dense_rows(const Csr<double>& a, std::span<const int> dense_rows, std::vector<double>& rows,
                       std::vector<double>& columns) {
  for (const int row : dense_rows) {
    double sum = 0;
    a.for_each_in_row(row, [&](int column, double value) { sum += std::abs(value) * rows[row] * columns[column]; });
    const double factor = std::min(inverse_power(sum / sum_of_a_dense_row), 1.0);
    rows[row] = std::max(rows[row] * factor, power_of_two(-largest_exponent));
  }
  sweep_scales(a, rows, columns, dense_rows);  // for the unknowns that have no other large entry
}

/// Equilibrates a symmetric matrix without its dense rows, and then fits those to the rest. Otherwise, large entries in
/// a dense row would make every other pivot look unstable, and they would all be delayed into one dense front.
ScaledMatrix equilibrate_dense_rows_last(const Csr<double>& a, std::span<const int> dense_rows) {
  std::vector<double> sparse(a.rows(), 1.0);
  for (const int row : dense_rows) sparse[row] = 0;
  sweep_scales(a, sparse, sparse);
  std::vector<double> dense(a.rows(), 0.0);
  for (const int row : dense_rows) dense[row] = scale_of_dense_row(a, row, sparse, std::ssize(dense_rows));
  // The unknowns of the outliers shrink. Those are the few that should share a pivot with a dense row.
  std::vector<double> scales = dense;
  for_each_row(*a.context, *a.pattern, [&](int row) {
    if (sparse[row] > 0) {
      const double shrunk = sparse[row] * inverse_power(std::max(largest_in_row(a, row, sparse[row], dense), 1.0));
      scales[row] = std::max(shrunk, power_of_two(-largest_exponent));
    }
  });
  sweep_scales(a, scales, scales);
  shrink_dense_rows(a, dense_rows, scales, scales);
  return {a, std::make_shared<Scales>(std::move(scales))};
}

/// Equilibrates the matrix if that leaves a strong diagonal, and otherwise scales it by a matching.
MatchedMatrix scale_unsymmetric(const Csr<double>& a) {
  const auto is_zero = [&](std::int64_t row) {
    const std::int64_t slot = a.pattern->find(static_cast<int>(row), static_cast<int>(row));
    return slot < 0 || a.values[slot] == 0;
  };
  std::optional<ScaledMatrix> equilibrated;
  if (find_first(*a.context, a.rows(), vector_grain, is_zero) == a.rows()) {
    equilibrated = equilibrate(a, false);
    if (!equilibrated->has_weak_diagonal()) return {*std::move(equilibrated)};
  }
  // An incomplete matching says little: the values may be placeholders, and are singular if they are not.
  if (std::optional<MatchedMatrix> matched = scale_by_matching(a, false)) return *std::move(matched);
  return {equilibrated ? *std::move(equilibrated) : equilibrate(a, false)};
}

}  // namespace

Scales::Scales(std::vector<double> row_scales, std::vector<double> column_scales)
    : rows(std::move(row_scales)), columns(std::move(column_scales)) {
  std::int64_t exponent = 0;
  for (const Side side : {Side::plain, Side::transposed}) {
    double most = 0;
    for (const double scale : side == Side::plain && !columns.empty() ? columns : rows) {
      most = std::max(most, scale);
      exponent += binary_exponent(scale);
    }
    largest_unknown_scales[static_cast<int>(side)] = most;
  }
  log_determinant = static_cast<double>(exponent) * std::numbers::ln2;
}

bool ScaledMatrix::has_weak_diagonal() const {
  const auto weak = [&](std::int64_t row) { return is_weak(static_cast<int>(row)); };
  return find_first(*a.context, a.rows(), vector_grain, weak) < a.rows();
}

ScaledMatrix scale_by_diagonal(const Csr<double>& a) {
  std::vector<double> scales(a.rows());
  for_each_row(*a.context, *a.pattern, [&](int row) {
    const std::int64_t slot = a.pattern->find(row, row);
    scales[row] = slot < 0 ? 1 : inverse_root(std::abs(a.values[slot]));
  });
  return {a, std::make_shared<Scales>(std::move(scales))};
}

ScaledMatrix equilibrate(const Csr<double>& a, bool symmetric) {
  std::vector<double> rows(a.rows(), 1.0);
  std::vector<double> columns(symmetric ? 0 : a.rows(), 1.0);
  sweep_scales(a, rows, symmetric ? rows : columns);
  return {a, std::make_shared<Scales>(std::move(rows), std::move(columns))};
}

std::optional<MatchedMatrix> scale_by_matching(const Csr<double>& a, bool symmetric) {
  Matching matching = match_largest_product(a);
  if (!matching.is_complete) return std::nullopt;
  std::vector<double>& rows = matching.row_exponent;
  std::vector<double>& columns = matching.column_exponent;
  if (symmetric) {
    std::ranges::transform(rows, columns, rows.begin(), [](double r, double c) { return (r + c) / 2; });
    columns.clear();
  }
  for (std::vector<double>* scales : {&rows, &columns}) {
    for (double& scale : *scales) {
      if (!(2 * std::abs(scale) < largest_exponent)) {
        return MatchedMatrix{equilibrate(a, symmetric), std::move(matching.row_of_column)};
      }
      scale = power_of_two(static_cast<int>(std::lround(scale)));
    }
  }
  return MatchedMatrix{{a, std::make_shared<Scales>(std::move(rows), std::move(columns))},
                       std::move(matching.row_of_column)};
}

MatchedMatrix scale_for(Factorization method, const Csr<double>& a) {
  if (method == Factorization::llt) return {scale_by_diagonal(a)};
  const std::vector<int> dense_rows = find_dense_rows(*a.pattern);
  if (method == Factorization::ldlt)
    return {dense_rows.empty() ? equilibrate(a, true) : equilibrate_dense_rows_last(a, dense_rows)};
  MatchedMatrix matched = scale_unsymmetric(a);
  if (dense_rows.empty()) return matched;
  std::vector<double> rows = matched.matrix.scales->rows;
  std::vector<double> columns = matched.matrix.scales->columns;
  shrink_dense_rows(a, dense_rows, rows, columns);
  return {{a, std::make_shared<Scales>(std::move(rows), std::move(columns))}, std::move(matched.rows)};
}

}  // namespace lacuna::detail
