#pragma once

#include <Eigen/SparseCore>

#include <cmath>
#include <limits>
#include <memory>
#include <string>

#include <lacuna/core/error.hpp>
#include <lacuna/solvers/direct_solver.hpp>

namespace lacuna {
namespace detail {

/// Which entries of a matrix are read. A triangle stands for a symmetric matrix.
enum class Part { whole, lower, upper };

/// The storage of a compressed Eigen matrix.
template <class T>
struct CompressedMatrix {
  int rows;
  int columns;
  bool is_row_major;
  const int* offsets;
  const int* indices;
  const T* values;
};

/// A DirectSolver for Eigen's storage, which reports a failed solve as Eigen does.
template <Real T>
class LACUNA_EXPORT CompressedSolver {
 public:
  /// With a null context it makes one of its own.
  CompressedSolver(Context* context, Factorization method, Part part);
  CompressedSolver(const CompressedSolver&) = delete;
  CompressedSolver& operator=(const CompressedSolver&) = delete;
  ~CompressedSolver();

  /// Drops the factor and the analysis.
  void reset(int rows, int columns);
  /// Each diagonal entry d is replaced by offset + scale d.
  void factorize(const CompressedMatrix<T>& a, T offset, T scale);
  /// Throws unless there has been a factorization, with this many rows.
  void require_rows(std::int64_t rows) const;
  /// A solution that fails its checks is all NaN.
  void solve(Side side, Columns<const T> b, Columns<T> x) const;

  [[nodiscard]] int size() const;
  /// Throws unless the last factorization succeeded.
  [[nodiscard]] const FactorReport& report() const;
  /// What went wrong in the last factorization, or else in the last solve; or empty.
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] const DirectSolver<T>& solver() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The public classes inherit their constructors from these bases, so the constructors cannot be private.
// NOLINTBEGIN(bugprone-crtp-constructor-accessibility)

/// Eigen's `solve` gives an expression, which calls `_solve_impl` when it is assigned.
template <class Derived, class Matrix>
class EigenSolves : public Eigen::SparseSolverBase<Derived> {
 public:
  using MatrixType = Matrix;
  using Scalar = typename Matrix::Scalar;
  using RealScalar = Scalar;
  using StorageIndex = typename Matrix::StorageIndex;
  enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

  [[nodiscard]] Eigen::Index rows() const { return solver_->size(); }
  [[nodiscard]] Eigen::Index cols() const { return solver_->size(); }

  /// Throws UsageError where Eigen would assert.
  template <class Right>
  [[nodiscard]] Eigen::Solve<Derived, Right> solve(const Eigen::EigenBase<Right>& b) const {
    solver_->require_rows(b.rows());
    return {this->derived(), b.derived()};
  }

  using Eigen::SparseSolverBase<Derived>::_solve_impl;
  template <class Right, class Solution>
  void _solve_impl(const Eigen::MatrixBase<Right>& b, Eigen::MatrixBase<Solution>& x) const {
    x = map_dense<Scalar>(b, solver_->size(), [&](auto in, auto out) { solver_->solve(side_, in, out); });
  }

 protected:
  EigenSolves(std::shared_ptr<CompressedSolver<Scalar>> solver, Side side) : solver_(std::move(solver)), side_(side) {}

  std::shared_ptr<CompressedSolver<Scalar>> solver_;
  Side side_;
};

template <class Matrix>
class TransposedSolver : public EigenSolves<TransposedSolver<Matrix>, Matrix> {
 public:
  explicit TransposedSolver(std::shared_ptr<CompressedSolver<typename Matrix::Scalar>> solver)
      : EigenSolves<TransposedSolver, Matrix>(std::move(solver), Side::transposed) {}
};

/// What SparseLLT, SparseLDLT and SparseLU share.
template <class Derived, class Matrix, Factorization Method, Part Read>
class EigenStyleSolver : public EigenSolves<Derived, Matrix> {
  using Base = EigenSolves<Derived, Matrix>;

 public:
  using typename Base::Scalar;

  /// Runs in the oneTBB arena of the calling thread, which by default has every core.
  EigenStyleSolver() : EigenStyleSolver(static_cast<Context*>(nullptr)) {}
  /// Uses the threads and the memory limit of a context, which must outlive it.
  explicit EigenStyleSolver(Context& context) : EigenStyleSolver(&context) {}
  explicit EigenStyleSolver(const Matrix& a) : EigenStyleSolver() { compute(a); }

  Derived& compute(const Matrix& a) {
    analyzePattern(a);
    factorize(a);
    return this->derived();
  }

  /// The analysis can use the values too, so it takes place in the first `factorize` after this.
  void analyzePattern(const Matrix& a) { this->solver_->reset(to_int(a.rows()), to_int(a.cols())); }

  /// Unlike in Eigen, the pattern may change. Throws UsageError for a matrix that is not square.
  void factorize(const Matrix& a) {
    if constexpr (std::same_as<typename Matrix::StorageIndex, int>) {
      if (a.isCompressed()) return factorize_compressed(a);
    }
    (void)to_int(std::max({a.rows(), a.cols(), a.nonZeros()}));
    Eigen::SparseMatrix<Scalar, Matrix::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor> copy = a;
    copy.makeCompressed();
    factorize_compressed(copy);
  }

  /// Later factorizations replace each diagonal entry d by offset + scale d.
  Derived& setShift(Scalar offset, Scalar scale = 1) {
    offset_ = offset;
    scale_ = scale;
    return this->derived();
  }

  /// Eigen::NumericalIssue if the last factorization or the last solve failed. Such a solve gives NaN.
  [[nodiscard]] Eigen::ComputationInfo info() const {
    return lastErrorMessage().empty() ? Eigen::Success : Eigen::NumericalIssue;
  }
  [[nodiscard]] std::string lastErrorMessage() const { return this->solver_->failure(); }

  /// These throw NumericalError if the factorization failed.
  [[nodiscard]] const FactorReport& report() const { return this->solver_->report(); }
  [[nodiscard]] Scalar logAbsDeterminant() const { return static_cast<Scalar>(report().log_determinant); }
  [[nodiscard]] Scalar absDeterminant() const { return static_cast<Scalar>(std::exp(report().log_determinant)); }
  [[nodiscard]] Scalar signDeterminant() const { return static_cast<Scalar>(report().determinant_sign); }
  [[nodiscard]] Scalar determinant() const { return signDeterminant() * absDeterminant(); }
  [[nodiscard]] Eigen::Index rank() const { return this->rows() - report().nullity; }

  /// Both have a `solve`, for A^T x = b.
  [[nodiscard]] TransposedSolver<Matrix> transpose() const { return TransposedSolver<Matrix>(this->solver_); }
  [[nodiscard]] TransposedSolver<Matrix> adjoint() const { return transpose(); }

  /// For `condition_estimate`, `null_space` and the like.
  [[nodiscard]] const DirectSolver<Scalar>& direct_solver() const { return this->solver_->solver(); }

 private:
  explicit EigenStyleSolver(Context* context)
      : Base(std::make_shared<CompressedSolver<Scalar>>(context, Method, Read), Side::plain) {}

  void factorize_compressed(const auto& a) {
    this->solver_->factorize(
        {to_int(a.rows()), to_int(a.cols()), Matrix::IsRowMajor, a.outerIndexPtr(), a.innerIndexPtr(), a.valuePtr()},
        offset_, scale_);
  }

  Scalar offset_ = 0;
  Scalar scale_ = 1;
};

// NOLINTEND(bugprone-crtp-constructor-accessibility)

template <int UpLo>
inline constexpr Part triangle_of = (UpLo & Eigen::Lower) != 0 ? Part::lower : Part::upper;

}  // namespace detail

// `Matrix` is an Eigen::SparseMatrix of `float` or `double`. Lacuna chooses the ordering, so that parameter is ignored.
// Several threads may solve at once; `info` then tells of whichever solve ended last.

/// In place of Eigen::SimplicialLLT. It reads one triangle, and fails unless the matrix is positive definite.
template <class Matrix, int UpLo = Eigen::Lower, class Ordering = void>
class SparseLLT : public detail::EigenStyleSolver<SparseLLT<Matrix, UpLo, Ordering>, Matrix, Factorization::llt,
                                                  detail::triangle_of<UpLo>> {
 public:
  using SparseLLT::EigenStyleSolver::EigenStyleSolver;
};

/// In place of Eigen::SimplicialLDLT. It reads one triangle. It pivots, so any symmetric matrix will do, and it finds
/// the shortest solution of a singular system that has one.
template <class Matrix, int UpLo = Eigen::Lower, class Ordering = void>
class SparseLDLT : public detail::EigenStyleSolver<SparseLDLT<Matrix, UpLo, Ordering>, Matrix, Factorization::ldlt,
                                                   detail::triangle_of<UpLo>> {
 public:
  using SparseLDLT::EigenStyleSolver::EigenStyleSolver;
};

/// In place of Eigen::SparseLU. It fails on a singular matrix.
template <class Matrix, class Ordering = void>
class SparseLU
    : public detail::EigenStyleSolver<SparseLU<Matrix, Ordering>, Matrix, Factorization::lu, detail::Part::whole> {
 public:
  using SparseLU::EigenStyleSolver::EigenStyleSolver;

  /// Eigen's hints, which are ignored: the analysis sees the symmetry, and each answer is refined and checked.
  void isSymmetric(bool /*is_symmetric*/) {}
  void setPivotThreshold(typename Matrix::Scalar /*threshold*/) {}
};

}  // namespace lacuna
