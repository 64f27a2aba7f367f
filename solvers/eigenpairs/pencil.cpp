#include "solvers/eigenpairs/pencil.hpp"

#include <cfloat>

#include "sparse/algebra/algebra.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail::spectrum {
namespace {

/// One row of a matrix times a vector.
struct RowProduct {
  RowProduct(const Csr<double>& a, int row, const double* x) {
    a.for_each_in_row(row, [&](int column, double entry) {
      value += static_cast<long double>(entry) * x[column];
      magnitude += std::abs(entry * x[column]);
      row_sum += std::abs(entry);
    });
  }

  long double value = 0;
  double magnitude = 0;
  double row_sum = 0;
};

}  // namespace

Pencil::Pencil(Csr<double> k, Csr<double> m)
    : k_(std::move(k)), m_(std::move(m)), factor_(*k_.context, {.method = Factorization::ldlt}) {
  std::vector<double> ratios;
  for (int row = 0; row < size(); ++row) {
    double stiffness = 0;
    k_.for_each_in_row(row, [&](int /*column*/, double value) { stiffness += std::abs(value); });
    if (const double ratio = stiffness / m_.coeff(row, row); std::isnormal(ratio)) ratios.push_back(ratio);
  }
  if (ratios.empty()) return;
  const auto middle = ratios.begin() + std::ssize(ratios) / 2;
  std::ranges::nth_element(ratios, middle);
  typical_ratio_ = *middle;
  largest_ratio_ = std::ranges::max(ratios);
}

std::optional<int> Pencil::factorize(double shift) {
  if (shift == shift_) return negative_;
  const FactorReport report = factor_.factorize(add(k_, scale(m_, shift), -1.0));
  shift_ = shift;
  negative_ = report.ok() ? std::optional(report.inertia.negative) : std::nullopt;
  return negative_;
}

DenseColumns Pencil::times_mass(Columns<const double> x) const {
  DenseColumns product(context(), size(), x.count, purpose);
  multiply(m_, Side::plain, x, product.to_write());
  return product;
}

DenseColumns Pencil::shift_invert(Columns<const double> x) const {
  DenseColumns y = times_mass(x);
  substitute(factor_.factor(), Side::plain, y.to_write());
  if (negative_ == 0) return y;
  // The pivots of an indefinite matrix allow some growth, which a step of refinement makes up for.
  DenseColumns change(context(), size(), x.count, purpose);
  multiply(factor_.factor().matrix.a, Side::plain, y.to_read(), change.to_write());
  change.matrix() = times_mass(x).matrix() - change.matrix();
  substitute(factor_.factor(), Side::plain, change.to_write());
  y.matrix() += change.matrix();
  return y;
}

Assessment Pencil::assess(const double* x) const {
  long double energy = 0;
  for (int row = 0; row < size(); ++row) energy += x[row] * RowProduct(k_, row, x).value;
  const auto value = static_cast<double>(energy);

  // Row i and column i are each divided by the root of the size of row i.
  double residual = 0;
  double length = 0;
  double magnitude = 0;
  for (int row = 0; row < size(); ++row) {
    const RowProduct stiffness(k_, row, x);
    const RowProduct mass(m_, row, x);
    const double root = std::sqrt(stiffness.row_sum + std::max(std::abs(value), std::abs(shift_)) * mass.row_sum);
    residual = larger(residual, std::abs(static_cast<double>(stiffness.value - value * mass.value)) / root);
    length = std::max(length, std::abs(x[row]) * root);
    magnitude += std::abs(x[row]) * (stiffness.magnitude + std::abs(value) * mass.magnitude);
  }
  return {value, residual / length, DBL_EPSILON * magnitude};
}

}  // namespace lacuna::detail::spectrum
