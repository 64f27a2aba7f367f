#include "solvers/singular/singular_factor.hpp"

#include <cfloat>

#include "sparse/algebra/algebra.hpp"
#include "sparse/rules.hpp"

namespace lacuna::detail {
namespace {

/// An eigenvalue of the scaled matrix that is this small is rounding error, and a shift this large can be factorized.
double zero_threshold(Accuracy accuracy) { return std::max(accuracy.epsilon, 1e-13); }

/// The same for a matrix with a dense row, whose long sums collect more rounding.
double zero_threshold(Accuracy accuracy, const Pattern& pattern) {
  std::size_t longest = 0;
  for (int row = 0; row < pattern.rows(); ++row) longest = std::max(longest, pattern.row(row).size());
  return std::max(zero_threshold(accuracy), static_cast<double>(longest) * DBL_EPSILON);
}

/// Only the native back end pivots in LDLT, and a shift near rounding needs `double` and stable pivots.
DirectOptions options_for_pinning(const DirectOptions& given, bool is_embedded) {
  DirectOptions options{.method = given.method == Factorization::llt ? given.method : Factorization::ldlt,
                        .pivot_threshold = std::max(given.pivot_threshold, 0.1)};
  if (!is_embedded) {
    options.ordering = given.ordering;
    options.permutation = given.permutation;
  }
  return options;
}

}  // namespace

SingularFactor::SingularFactor(const Csr<double>& a, const DirectOptions& options, Accuracy accuracy, double shift)
    : size_(a.rows()),
      is_embedded_(options.method == Factorization::lu && !is_symmetric(a)),
      method_(options.method),
      accuracy_(accuracy),
      pinned_(*a.context, options_for_pinning(options, is_embedded_)) {
  const Csr<double> symmetric = shifted(is_embedded_ ? augmented(a, 0) : symmetric_part(a), 0);
  const ScaledMatrix matrix = equilibrate(symmetric, /*symmetric=*/true);
  scaled_ = scaled(symmetric, matrix.row_scale, matrix.row_scale);
  scales_ = Eigen::Map<const Eigen::VectorXd>(matrix.row_scale.data(), symmetric.rows());
  norms_ = largest_row_sums(matrix, Side::plain);
  pinning_ = find_pins(scaled_, shift, pinned_);
  if (!pinning_) return;
  scaled_basis_.emplace(scaled_, *pinning_, pinned_.factor(), first_unknown(Side::plain));
  basis_.emplace(*scaled_basis_, matrix.row_scale);
}

std::shared_ptr<const SingularFactor> SingularFactor::make(const Csr<double>& a, const DirectOptions& options,
                                                           Accuracy accuracy) {
  // Growth in the factorization can round a small shift away. A larger one only proposes null vectors, which must still
  // pass the same test.
  for (const double growth : {1, 100, 10'000}) {
    const double shift = std::max(zero_threshold(accuracy), growth * zero_threshold(accuracy_of<double>));
    if (growth > 1 && shift == zero_threshold(accuracy)) break;
    try {
      auto factor = std::make_shared<const SingularFactor>(a, options, accuracy, shift);
      if (factor->is_sound()) return factor;
    } catch (const NumericalError&) {
      continue;  // a null vector failed the checks of a solve
    }
  }
  return nullptr;
}

bool SingularFactor::is_sound() const {
  constexpr double allowed_residual = 32;
  return scaled_basis_ && nullity(Side::plain) > 0 && nullity(Side::plain) == nullity(Side::transposed) &&
         scaled_basis_->largest_residual(scaled_) <= allowed_residual * zero_threshold(accuracy_, *scaled_.pattern);
}

int SingularFactor::nullity(Side side) const {
  const int first = first_unknown(side);
  return static_cast<int>(
      std::ranges::count_if(pinning_->pins, [&](int pin) { return pin >= first && pin < first + size_; }));
}

FactorReport SingularFactor::report() const {
  const FactorReport& pinned = pinning_->report;
  const int zeros = nullity(Side::plain);
  return {.inertia = method_ == Factorization::lu ? Inertia{}
                                                  : Inertia{pinned.inertia.positive - zeros, pinned.inertia.negative},
          .log_determinant = -std::numeric_limits<double>::infinity(),
          .stored_entries = pinned.stored_entries,
          .nullity = zeros};
}

Csr<double> SingularFactor::null_space(Side side) const {
  return transpose(basis_->to_rows(first_unknown(side), size_));
}

Eigen::VectorXd SingularFactor::residual(const Eigen::VectorXd& b, const Eigen::VectorXd& x) const {
  Eigen::VectorXd product(b.size());
  multiply<double>(scaled_, Side::plain, {x.data(), x.size()}, {product.data(), product.size()});
  return b - product;
}

/// The equation of a pin follows from the others, so it collects all their rounding. A second step spreads that out.
Eigen::VectorXd SingularFactor::solve_scaled(const Eigen::VectorXd& b) const {
  Eigen::VectorXd x = Eigen::VectorXd::Zero(b.size());
  Eigen::VectorXd change(b.size());
  for (int step = 0; step < 2; ++step) {
    Eigen::VectorXd r = step == 0 ? b : residual(b, x);
    scaled_basis_->project(r.data());
    for (const int pin : pinning_->pins) r[pin] = 0;
    pinned_.factor().solve(Side::plain, {r.data(), r.size()}, {change.data(), change.size()});
    scaled_basis_->project(change.data());
    x += change;
  }
  return x;
}

/// Both vectors are scaled. A large solution makes any backward error small, so the excess has a test of its own.
void SingularFactor::require_solution(const Eigen::VectorXd& b, const Eigen::VectorXd& x) const {
  const auto most = [](const Eigen::VectorXd& v) { return v.lpNorm<Eigen::Infinity>(); };
  const Eigen::VectorXd r = residual(b, x);
  const bool is_solved =
      most(r) <= accuracy_.acceptable * (norms_.scaled * most(x) + most(b)) &&
      most(r.cwiseQuotient(scales_)) <=
          accuracy_.acceptable * (norms_.plain * most(x.cwiseProduct(scales_)) + most(b.cwiseQuotient(scales_)));
  const double excess = scaled_basis_->project(Eigen::VectorXd(b).data());
  const double rounding =
      std::sqrt(accuracy_.epsilon) * b.stableNorm() + accuracy_.epsilon * norms_.scaled * x.stableNorm();
  if (is_solved && excess <= rounding) return;
  fail<NumericalError>(
      "the singular system has no solution to working precision: {:.2g} of the right-hand side lies in the null space; "
      "remove that part with left_null_space",
      excess / b.stableNorm());
}

void SingularFactor::solve(Side side, Excess excess, Columns<const double> b, Columns<double> x) const {
  for (std::int64_t k = 0; k < b.count; ++k) {
    require_finite_right_hand_side({b[k], b[k] + size_});
    Eigen::VectorXd right = Eigen::VectorXd::Zero(scales_.size());
    std::copy_n(b[k], size_, &right[first_unknown(other_side(side))]);
    if (excess == Excess::drop) basis_->project(right.data());
    right.array() *= scales_.array();
    Eigen::VectorXd solution = solve_scaled(right).cwiseProduct(scales_);
    basis_->project(solution.data());
    if (!solution.allFinite()) fail<NumericalError>("the solution is too large for its number type");
    if (excess == Excess::refuse) require_solution(right, solution.cwiseQuotient(scales_));
    std::copy_n(&solution[first_unknown(side)], size_, x[k]);
  }
}

}  // namespace lacuna::detail
