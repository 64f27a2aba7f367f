#include "solvers/direct/scaling.hpp"

#include <atomic>
#include <cmath>

#include "solvers/ordering/matching.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// A power of two near 1 / sqrt(magnitude). It is 1 for a magnitude in [0.5, 4), and for one that cannot be scaled.
double inverse_root(double magnitude) {
  if (!(magnitude > 0) || std::isinf(magnitude) || (magnitude >= 0.5 && magnitude < 4)) return 1;
  return std::ldexp(1.0, -std::ilogb(magnitude) / 2);
}

/// Moves each scale halfway to the one that would bring its largest entry to 1. Returns whether any moved.
bool rescale(ContextState& context, std::vector<double>& scales, const std::vector<double>& largest_entries) {
  constexpr double largest_scale = 0x1p1000;
  std::atomic<bool> moved = false;
  context.parallel_for(std::ssize(scales), vector_grain, [&](std::int64_t begin, std::int64_t end) {
    bool any = false;
    for (std::int64_t i = begin; i < end; ++i) {
      const double scale = std::clamp(scales[i] * inverse_root(largest_entries[i]), 1 / largest_scale, largest_scale);
      any |= scale != std::exchange(scales[i], scale);
    }
    if (any) moved = true;
  });
  return moved;
}

}  // namespace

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
  return {a, scales, scales};
}

ScaledMatrix equilibrate(const Csr<double>& a, bool symmetric) {
  // Each sweep halves the exponents that remain, so this many cover the range of a double.
  constexpr int most_sweeps = 16;
  ContextState& context = *a.context;
  ScaledMatrix scaled{a, std::vector(a.rows(), 1.0), std::vector(a.rows(), 1.0)};
  std::vector<double> in_row(a.rows());
  std::vector<double> in_column;
  bool moved = true;
  for (int sweep = 0; sweep < most_sweeps && moved; ++sweep) {
    for_each_row(context, *a.pattern, [&](int row) {
      double most = 0;
      scaled.for_each_in_row(row, [&](int /*column*/, double value) { most = std::max(most, std::abs(value)); });
      in_row[row] = most;
    });
    if (!symmetric) {
      in_column.assign(a.rows(), 0);
      for_each_entry_by_column(context, *a.pattern, [&](int row, std::int64_t slot) {
        const int column = a.pattern->indices()[slot];
        const double value = a.values[slot] * scaled.row_scale[row] * scaled.column_scale[column];
        in_column[column] = std::max(in_column[column], std::abs(value));
      });
    }
    moved = rescale(context, scaled.row_scale, in_row);
    moved |= rescale(context, scaled.column_scale, symmetric ? in_row : in_column);
  }
  return scaled;
}

std::optional<ScaledMatrix> scale_by_matching(const Csr<double>& a, bool symmetric) {
  constexpr double largest_exponent = 500;
  const Matching matching = match_largest_product(a);
  if (!matching.is_complete) return std::nullopt;
  ScaledMatrix scaled{a, matching.row_exponent, matching.column_exponent};
  for (int i = 0; i < a.rows(); ++i) {
    if (symmetric) scaled.row_scale[i] = scaled.column_scale[i] = (scaled.row_scale[i] + scaled.column_scale[i]) / 2;
    for (double* scale : {&scaled.row_scale[i], &scaled.column_scale[i]}) {
      if (!(std::abs(*scale) < largest_exponent)) return std::nullopt;
      *scale = std::exp2(std::round(*scale));
    }
  }
  return scaled;
}

}  // namespace lacuna::detail
