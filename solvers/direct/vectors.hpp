#pragma once

#include "solvers/direct/factor.hpp"

namespace lacuna::detail {

/// The largest magnitude in a vector, as it is and in the units of the scaled matrix.
struct Size {
  double plain;
  double scaled;
};

/// The most right-hand sides that go through the factor together, so that it is read from memory once for all of them.
inline constexpr std::int64_t largest_batch = 32;

/// The arithmetic of refinement with one factor and one Side, for vectors on the host or on the GPU.
class Vectors {
 public:
  virtual ~Vectors() = default;

  /// Room for the residual of each right-hand side that is in progress.
  [[nodiscard]] virtual Columns<double> residuals() = 0;

  /// x = 0 and residual = b. Returns the size of b.
  virtual Size start(const double* b, double* x, double* residual) = 0;
  /// Brings a residual to the units of the scaled matrix, and multiplies it by `factor`.
  virtual void scale(double* residual, double factor) = 0;
  /// Solves with the scaled matrix, in place.
  virtual void substitute(Columns<double> residuals) = 0;
  /// Adds `factor` times a solution of the scaled matrix to x. Returns the size of x.
  virtual Size advance(double* x, const double* step, double factor) = 0;
  /// products[k] = A x[k].
  virtual void multiply(std::span<const double* const> x, Columns<double> products) = 0;
  /// residual = b - product. Returns its size. The two may be one vector.
  virtual Size find_residual(const double* b, const double* product, double* residual) = 0;
  /// As Factor::estimate_error.
  virtual ForwardError estimate_error(const double* b, const double* x, double* residual) = 0;

  /// For the message of an error.
  [[nodiscard]] virtual std::vector<double> to_host(const double* vector) = 0;
};

/// Solves, refines and checks. Throws NumericalError rather than return a doubtful answer.
void refine(const Factor& factor, Side side, Vectors& vectors, Columns<const double> b, Columns<double> x);

}  // namespace lacuna::detail
