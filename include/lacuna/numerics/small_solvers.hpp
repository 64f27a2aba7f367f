// Linear systems of float or double up to 12 x 12, in kernels.
//
// A matrix fails if it is not finite, or is singular to working precision: rounding its coefficients could make it
// singular. Then `ok()` is false, and the results and their derivatives are NaN, except for the determinant of an LU.
#pragma once

#include <memory>
#include <span>

#include <lacuna/numerics/real_matrix.hpp>

namespace lacuna {

namespace detail {

/// A factorization of any size. Matrices are given by their coefficients, column by column.
template <class T>
class LACUNA_EXPORT SmallFactor {
 public:
  enum class Method { llt, lu };
  enum class Part { inverse, lower, upper, permutation };

  SmallFactor(Method method, int size, const Var<T>* matrix);

  [[nodiscard]] Bool ok() const;
  void solve_in_place(std::span<Var<T>> columns) const;
  void get(Part part, Var<T>* result) const;
  [[nodiscard]] Var<T> determinant() const;
  [[nodiscard]] Var<T> log_abs_determinant() const;

 private:
  struct State;
  /// Constant, because an assignment would happen while tracing, whatever branch it is in.
  const std::shared_ptr<const State> state_;
};

/// What Llt and Lu have in common.
template <class T, int Size>
class SmallSolver {
 public:
  /// Whether the matrix could be factorized. Branch on it, or pass it to `assert_` to make a failure an error.
  [[nodiscard]] Bool ok() const { return factor_.ok(); }

  /// The x for which `matrix * x` is `b`, a vector or a matrix.
  template <class Derived>
  [[nodiscard]] auto&& solve(const Eigen::MatrixBase<Derived>& b) const {
    static_assert(Derived::RowsAtCompileTime == Size, "the right-hand side must have as many rows as the matrix");
    static_assert(std::same_as<CoefficientType<Derived>, T>,
                  "the right-hand side must have the matrix's type; convert it with lacuna::cast");
    auto&& x = lacuna::cast<T>(b);
    factor_.solve_in_place(std::span<Var<T>>(x.data(), x.size()));
    return std::move(x);
  }

  [[nodiscard]] Matrix<T, Size, Size>&& inverse() const { return part(Part::inverse); }
  [[nodiscard]] Var<T> determinant() const { return factor_.determinant(); }
  /// Finite even where the determinant would overflow or underflow.
  [[nodiscard]] Var<T> log_abs_determinant() const { return factor_.log_abs_determinant(); }
  /// The lower triangular factor.
  [[nodiscard]] Matrix<T, Size, Size>&& lower() const { return part(Part::lower); }

 protected:
  using Method = typename SmallFactor<T>::Method;
  using Part = typename SmallFactor<T>::Part;

  template <class Derived>
  SmallSolver(Method method, const Eigen::MatrixBase<Derived>& matrix)
      : factor_(method, Size, lacuna::cast<T>(matrix).data()) {
    static_assert(Derived::RowsAtCompileTime == Size && Derived::ColsAtCompileTime == Size,
                  "the matrix must be square");
    static_assert(Size <= 12, "a kernel factorizes matrices up to 12 x 12; use a DirectSolver for a larger one");
  }

  [[nodiscard]] Matrix<T, Size, Size>&& part(Part which) const {
    auto&& result = lasting([] { return Matrix<T, Size, Size>(); });
    factor_.get(which, result.data());
    return std::move(result);
  }

 private:
  SmallFactor<T> factor_;
};

}  // namespace detail

/// The Cholesky factorization `lower() * lower().transpose()`. It also fails if the matrix is not positive definite, or
/// is far from symmetric. Where the two triangles differ by rounding, their mean is taken.
template <class T, int Size>
class Llt : public detail::SmallSolver<T, Size> {
 public:
  template <class Derived>
  explicit Llt(const Eigen::MatrixBase<Derived>& matrix) : detail::SmallSolver<T, Size>(Llt::Method::llt, matrix) {}
};

/// `permutation() * matrix` as `lower() * upper()`, by elimination with scaled partial pivoting. The diagonal of
/// `lower()` is 1.
template <class T, int Size>
class Lu : public detail::SmallSolver<T, Size> {
 public:
  template <class Derived>
  explicit Lu(const Eigen::MatrixBase<Derived>& matrix) : detail::SmallSolver<T, Size>(Lu::Method::lu, matrix) {}

  [[nodiscard]] Matrix<T, Size, Size>&& upper() const { return this->part(Lu::Part::upper); }
  [[nodiscard]] Matrix<T, Size, Size>&& permutation() const { return this->part(Lu::Part::permutation); }
};

template <detail::RealMatrix Derived>
[[nodiscard]] auto llt(const Eigen::MatrixBase<Derived>& matrix) {
  return Llt<detail::CoefficientType<Derived>, Derived::RowsAtCompileTime>(matrix);
}

template <detail::RealMatrix Derived>
[[nodiscard]] auto lu(const Eigen::MatrixBase<Derived>& matrix) {
  return Lu<detail::CoefficientType<Derived>, Derived::RowsAtCompileTime>(matrix);
}

/// `lu(matrix).solve(b)`.
template <detail::RealMatrix Derived, class Right>
[[nodiscard]] decltype(auto) solve(const Eigen::MatrixBase<Derived>& matrix, const Eigen::MatrixBase<Right>& b) {
  return lacuna::lu(matrix).solve(b);
}

/// `lu(matrix).inverse()`.
template <detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) inverse(const Eigen::MatrixBase<Derived>& matrix) {
  return lacuna::lu(matrix).inverse();
}

/// `lu(matrix).determinant()`. That of a singular matrix is zero to rounding, and up to 4 x 4 it has derivatives too.
template <detail::RealMatrix Derived>
[[nodiscard]] auto determinant(const Eigen::MatrixBase<Derived>& matrix) {
  return lacuna::lu(matrix).determinant();
}

}  // namespace lacuna
