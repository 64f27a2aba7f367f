#pragma once

#include "solvers/amg/block_matrix.hpp"
#include "solvers/iterative/fixed_loop.hpp"

namespace lacuna::detail::amg {

/// A matrix with its own cut of its rows into tasks.
class Product {
 public:
  Product(ContextState& context, BlockMatrix<float> a);

  [[nodiscard]] const BlockMatrix<float>& matrix() const { return a_; }

  /// y = A x. Calls `finish(begin, end)` for each range of y while it is in the cache, and sums what that returns.
  template <class Finish>
  double apply(const double* x, double* y, const Finish& finish) {
    return rows_.sum([&](std::int64_t begin, std::int64_t end) {
      multiply_block_rows(a_, begin, end, x, y);
      return finish(begin * a_.blocks.height(), end * a_.blocks.height());
    });
  }

 private:
  BlockMatrix<float> a_;
  FixedLoop rows_;
};

/// Chebyshev iteration for a matrix whose diagonal is the identity (Adams, Brezina, Hu and Tuminaro, 2003). It damps
/// the upper part of the spectrum. Unlike Gauss-Seidel, it needs only products, so it is the same on any threads.
class Smoother {
 public:
  Smoother(ContextState& context, BlockMatrix<float> a, int steps);

  /// An estimate from below.
  [[nodiscard]] double largest_eigenvalue() const { return largest_eigenvalue_; }

  /// Both leave their result in `x()`. The first starts from zero.
  void start(const double* b);
  void improve(const double* b);
  [[nodiscard]] double* x() { return x_.data(); }

  /// b - A x, which is valid until the next call.
  const double* residual(const double* b);
  /// x += P coarse
  void correct(Product& p, const double* coarse);

 private:
  /// x_next = x + momentum (x - x_last) + length (b - A x)
  struct Step {
    double momentum;
    double length;
  };

  double estimate_largest_eigenvalue();
  void take(Step step, const double* b);

  Product a_;
  FixedLoop numbers_;
  Buffer<double> x_;
  Buffer<double> last_;
  Buffer<double> product_;
  double largest_eigenvalue_;
  std::vector<Step> steps_;
};

}  // namespace lacuna::detail::amg
