#include "solvers/factored/augmented_system.hpp"

#include "solvers/factored/dense_columns.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_least_squares = "least squares";

/// Powers of two that bring the Euclidean norm of each column near 1.
std::vector<double> scale_columns(const Csr<double>& b) {
  std::vector<long double> squares(b.columns());
  for (std::int64_t slot = 0; slot < b.size(); ++slot) {
    squares[b.pattern->indices()[slot]] += static_cast<long double>(b.values[slot]) * b.values[slot];
  }
  constexpr int largest_exponent = 1000;
  std::vector<double> scales(b.columns());
  std::ranges::transform(squares, scales.begin(), [&](long double square) {
    return square == 0 ? 1 : std::ldexp(1.0, std::clamp(-std::ilogb(square) / 2, -largest_exponent, largest_exponent));
  });
  return scales;
}

}  // namespace

AugmentedSystem::AugmentedSystem(const Csr<double>& b, double least_singular_value)
    : upper_size_(b.rows()), scales_(scale_columns(b)), factor_(*b.context, {.method = Factorization::ldlt}) {
  // A large corner needs no pivoting, so it stays unless it makes the system worse conditioned than this.
  constexpr double harmless_condition = 1e9;
  constexpr double shrinking = 0x1p-20;
  const Csr<double> unit = scaled(b, std::vector<double>(b.rows(), 1), scales_);
  int column = -1;
  while (corner_ >= least_singular_value / 2) {
    const FactorReport report = factor_.factorize(augmented(unit, corner_));
    if (!report.ok()) {
      column = std::max(column, report.column - upper_size_);
      corner_ *= shrinking;
      continue;
    }
    bytes_ = report.stored_entries * std::int64_t{sizeof(double)};
    if (b.columns() == 0) return;
    const double least = estimate_least_singular_value(column);
    if (!(least >= least_singular_value)) break;
    if (corner_ <= 4 * least || corner_ <= harmless_condition * least * least) return;
    corner_ = std::ldexp(1.0, std::ilogb(least));
  }
  dependent_column_ = column;
}

/// Inverse iteration: the lower corner of the inverse is -corner (B^T B)^-1. Also finds the vector's largest entry.
double AugmentedSystem::estimate_least_singular_value(int& column) const {
  constexpr int steps = 3;
  const Csr<double>& k = factor_.factor().matrix.a;
  DenseColumns z(*k.context, k.rows(), 1, for_least_squares);
  z.fill_with_noise(0);
  auto numbers = z.matrix();
  auto v = numbers.col(0).tail(size(Half::lower));
  for (int step = 0; step < steps; ++step) {
    numbers.col(0).head(upper_size_).setZero();
    v.normalize();
    substitute(factor_.factor(), Side::plain, z.to_write());
  }
  v.cwiseAbs().maxCoeff(&column);
  return std::sqrt(corner_ / v.norm());
}

/// The factor's own refinement is content with a small error beside the whole solution, of which the residual may be
/// most. Steps with residuals in extended precision make both halves accurate.
void AugmentedSystem::refine(const double* right, double* solution) const {
  constexpr int most_steps = 6;
  const Csr<double>& k = factor_.factor().matrix.a;
  Eigen::Map<Eigen::VectorXd> z(solution, k.rows());
  Eigen::VectorXd change(k.rows());
  double last = INFINITY;
  for (int step = 0; step < most_steps; ++step) {
    for_each_row(*k.context, *k.pattern, [&](int row) {
      long double residual = right[row];
      k.for_each_in_row(row, [&](int column, long double value) { residual -= value * solution[column]; });
      change[row] = static_cast<double>(residual);
    });
    substitute(factor_.factor(), Side::plain, {change.data(), k.rows()});
    const double size = change.lpNorm<Eigen::Infinity>();
    if (!(size < last / 2)) return;
    z += change;
    last = size;
  }
}

void AugmentedSystem::solve(Half given, Columns<const double> right, Half wanted, Columns<double> solution) const {
  const Csr<double>& k = factor_.factor().matrix.a;
  for (std::int64_t j = 0; j < right.count; ++j) require_finite_right_hand_side({right[j], right[j] + right.rows});
  for (std::int64_t first = 0; first < right.count && k.rows() > 0; first += solve_batch) {
    const std::int64_t count = std::min<std::int64_t>(solve_batch, right.count - first);
    DenseColumns whole(*k.context, k.rows(), count, for_least_squares);
    DenseColumns z(*k.context, k.rows(), count, for_least_squares);
    for (std::int64_t j = 0; j < count; ++j) {
      const double* in = right[first + j];
      if (given == Half::upper) std::copy_n(in, upper_size_, whole[j]);
      for (int i = 0; given == Half::lower && i < right.rows; ++i)
        whole[j][upper_size_ + i] = in[i] * scales_[i] / corner_;
    }
    factor_.factor().solve(Side::plain, whole.to_read(), z.to_write());
    for (std::int64_t j = 0; j < count; ++j) {
      refine(whole[j], z[j]);
      double* out = solution[first + j];
      for (int i = 0; i < solution.rows; ++i) {
        out[i] = wanted == Half::upper ? z[j][i] * corner_ : z[j][upper_size_ + i] * scales_[i];
        if (!std::isfinite(out[i])) fail<NumericalError>("the solution is too large for its number type");
      }
    }
  }
}

}  // namespace lacuna::detail
