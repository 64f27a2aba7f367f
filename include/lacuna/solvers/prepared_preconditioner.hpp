#pragma once

#include <memory>
#include <vector>

#include <lacuna/solvers/algebraic_multigrid.hpp>
#include <lacuna/solvers/krylov_options.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna {

namespace detail {
class SharedPreconditioner;
}

/// The size of one matrix of a multigrid hierarchy.
struct MultigridLevel {
  int rows = 0;
  std::int64_t nonzeros = 0;
};

/// One of Lacuna's preconditioners, made once from a matrix. A KrylovSolver takes it for any operator of that size,
/// such as a later matrix or a function. It can also be a part of your own preconditioner or method.
///
/// This is a handle: copies share one preconditioner, which never changes. Threads that share it take turns.
template <detail::Real T>
class LACUNA_EXPORT PreparedPreconditioner {
 public:
  /// `method` is the one that it will serve. Both throw NumericalError for a matrix that a KrylovSolver would refuse.
  PreparedPreconditioner(const SparseMatrix<T>& a, Preconditioner kind, KrylovMethod method = KrylovMethod::cg);
  PreparedPreconditioner(const SparseMatrix<T>& a, const AlgebraicMultigrid& multigrid,
                         KrylovMethod method = KrylovMethod::cg);

  /// Roughly the solution of A x = b, with no check of its accuracy. It is linear in `b`, and has no gradient.
  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> apply(const Eigen::MatrixBase<Derived>& b) const {
    return detail::map_dense<T>(b, detail::to_int(b.rows()), [&](auto in, auto out) { apply_to_columns(in, out); });
  }
  template <class E>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] Array<E> apply(const Array<E>& b) const {
    return detail::Internals::make<Array<E>>(apply_to_array(detail::Internals::of(b)));
  }

  /// The levels of multigrid, the finest first. Other preconditioners have none.
  [[nodiscard]] std::vector<MultigridLevel> levels() const;

 private:
  friend detail::Internals;

  void apply_to_columns(detail::Columns<const T> b, detail::Columns<T> x) const;
  [[nodiscard]] detail::ArrayHandle apply_to_array(const detail::ArrayHandle& b) const;

  std::shared_ptr<detail::SharedPreconditioner> state_;
};

}  // namespace lacuna
