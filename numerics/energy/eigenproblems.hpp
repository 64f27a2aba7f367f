// The symmetric QR algorithm (Golub and Van Loan, "Matrix Computations", 8.3), on one matrix in each lane of a Pack.
// A lane's result does not depend on the other lanes.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "core/fail.hpp"
#include "numerics/energy/pack.hpp"

namespace lacuna::detail::energy {

template <class T>
class Eigenproblems {
 public:
  using Real = Pack<T>;

  explicit Eigenproblems(int size)
      : n_(size),
        matrix_(size * size),
        vectors_(size * size),
        values_(size),
        couplings_(size),
        taus_(size),
        work_(size) {}

  /// The lower triangle, which must be finite and have no entry larger than 1 when `solve` begins. It is overwritten.
  Real& at(int row, int column) { return matrix_[column * n_ + row]; }

  void solve() {
    for (int k = 0; k + 2 < n_; ++k) reflect(k);
    for (int k = 0; k < n_; ++k) values_[k] = at(k, k);
    if (n_ > 1) couplings_[n_ - 2] = at(n_ - 1, n_ - 2);
    multiply_reflections();
    for (int last = n_ - 1; last > 0; --last) {
      for (int steps = 0; is_coupled(last - 1).any(); ++steps) {
        if (steps == most_steps) fail<NumericalError>("the eigenvalues of an element's Hessian did not converge");
        shifted_step(last);
      }
    }
  }

  /// In no particular order.
  [[nodiscard]] const Real& value(int k) const { return values_[k]; }
  Real* vector(int k) { return &vectors_[k * n_]; }

 private:
  using Mask = typename Real::Mask;
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();
  static constexpr int most_steps = 100;  // an eigenvalue takes about two

  /// Zeroes column k below its subdiagonal by Householder's I - tau u u', and leaves u there.
  void reflect(int k) {
    Real* const u = &at(0, k);
    Real tail;
    for (int i = k + 2; i < n_; ++i) tail += u[i] * u[i];
    const Mask is_needed = tail > epsilon * epsilon;
    const Real length = sqrt(u[k + 1] * u[k + 1] + tail);
    const Real beta = select(u[k + 1] > 0, -length, length);
    couplings_[k] = select(is_needed, beta, u[k + 1]);
    u[k + 1] -= beta;
    const Real tau = taus_[k] = select(is_needed, -1 / (beta * u[k + 1]), 0);

    Real* const w = work_.data();
    std::fill(w + k + 1, w + n_, Real());
    Real along;
    for (int j = k + 1; j < n_; ++j) {
      const Real* const column = &at(0, j);
      Real sum = w[j] + column[j] * u[j];
      for (int i = j + 1; i < n_; ++i) sum += column[i] * u[i], w[i] += column[i] * u[j];
      w[j] = tau * sum;
      along += w[j] * u[j];
    }
    along *= T{0.5} * tau;
    for (int i = k + 1; i < n_; ++i) w[i] -= along * u[i];
    for (int j = k + 1; j < n_; ++j) {
      Real* const column = &at(0, j);
      for (int i = j; i < n_; ++i) column[i] -= u[i] * w[j] + w[i] * u[j];
    }
  }

  void multiply_reflections() {
    std::ranges::fill(vectors_, Real());
    for (int k = 0; k < n_; ++k) vector(k)[k] = 1;
    for (int k = n_ - 3; k >= 0; --k) {
      const Real* const u = &at(0, k);
      for (int j = k + 1; j < n_; ++j) {
        Real* const column = vector(j);
        Real along;
        for (int i = k + 1; i < n_; ++i) along += u[i] * column[i];
        along *= taus_[k];
        for (int i = k + 1; i < n_; ++i) column[i] -= along * u[i];
      }
    }
  }

  /// Whether axes k and k + 1 are coupled by more than the rounding of the matrix, and of a shift.
  [[nodiscard]] Mask is_coupled(int k) const {
    return abs(couplings_[k]) > epsilon * (1 + abs(values_[k]) + abs(values_[k + 1]));
  }

  /// Wilkinson's: the eigenvalue of the last 2 x 2 block that is nearer to its last entry.
  [[nodiscard]] Real shift_for(int last) const {
    const Real half_gap = T{0.5} * (values_[last - 1] - values_[last]);
    const Real square = couplings_[last - 1] * couplings_[last - 1];
    const Real radius = sqrt(half_gap * half_gap + square);
    return values_[last] - square / (half_gap + select(half_gap > 0, radius, -radius));
  }

  /// Factorizes the axes up to `last`, less a shift, as QR, and replaces them by RQ. An explicit shift also passes
  /// through the zero couplings that split the matrix, wherever each lane has them. A converged lane stays as it is.
  void shifted_step(int last) {
    const Mask is_active = is_coupled(last - 1);
    const Real shift = select(is_active, shift_for(last), 0);
    Real pivot = values_[0] - shift;
    Real cosine_before = 1;
    Real sine_before = 0;
    for (int k = 0; k < last; ++k) {
      const Mask turns = is_active & is_coupled(k);
      const Real below = select(turns, couplings_[k], 0);
      const Real length = select(turns, sqrt(pivot * pivot + below * below), pivot);
      const Real inverse = 1 / length;
      const Real cosine = select(turns, pivot * inverse, 1);
      const Real sine = select(turns, below * inverse, 0);
      const Real beside = cosine_before * below;
      const Real next = values_[k + 1] - shift;
      if (k > 0) couplings_[k - 1] = select(is_active, sine_before * length, couplings_[k - 1]);
      values_[k] = cosine_before * pivot + sine * (cosine * beside + sine * next) + shift;
      pivot = cosine * next - sine * beside;
      cosine_before = cosine, sine_before = sine;
      rotate(vector(k), vector(k + 1), cosine, sine);
    }
    couplings_[last - 1] = sine_before * pivot;
    values_[last] = cosine_before * pivot + shift;
  }

  void rotate(Real* first, Real* second, Real cosine, Real sine) const {
    for (int i = 0; i < n_; ++i) {
      const Real x = first[i];
      const Real y = second[i];
      first[i] = cosine * x + sine * y;
      second[i] = cosine * y - sine * x;
    }
  }

  int n_;
  std::vector<Real> matrix_;
  std::vector<Real> vectors_;
  std::vector<Real> values_;     // the diagonal of the tridiagonal form
  std::vector<Real> couplings_;  // and its subdiagonal
  std::vector<Real> taus_;
  std::vector<Real> work_;
};

}  // namespace lacuna::detail::energy
