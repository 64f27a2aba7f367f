#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <lacuna/solvers/direct_options.hpp>
#include <lacuna/solvers/status.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna {

namespace detail {
class DirectState;
template <class T>
class SingularFallback;
template <class T>
class FixedUnknowns;
}  // namespace detail

/// What a factorization will cost. Delayed pivots add to each figure.
struct AnalysisReport {
  /// The ordering that was chosen; never `automatic`.
  Ordering ordering = Ordering::natural;
  /// The entries of L, diagonal included; for LU, of L and U together.
  std::int64_t factor_entries = 0;
  /// The memory that `factorize` is expected to need at its peak, beyond what is held already. With
  /// DirectOptions::mixed_precision it covers the fallback to `double`.
  std::int64_t bytes = 0;
  double flops = 0;
  /// The memory that `factorize` needs if DirectOptions::mixed_precision takes effect; 0 if the option does not apply.
  std::int64_t mixed_precision_bytes = 0;
};

/// How many eigenvalues have each sign. Zero eigenvalues are counted in FactorReport::nullity.
struct Inertia {
  int positive = 0;
  int negative = 0;
};

struct [[nodiscard]] FactorReport {
  Status status = Status::ok;
  /// What went wrong, in one line; or empty.
  std::string message{};
  /// The column at fault, or -1.
  int column = -1;
  /// Whether an earlier analysis was reused.
  bool reused_analysis = false;

  // The rest is set only on success.

  /// For LLT and LDLT.
  Inertia inertia{};
  /// The determinant is determinant_sign * exp(log_determinant).
  double log_determinant = 0;
  int determinant_sign = 0;
  /// How many numbers the factor stores, including any zeros that pad it.
  std::int64_t stored_entries = 0;
  /// Whether DirectOptions::mixed_precision took effect.
  bool mixed_precision = false;
  /// The dimension of the null space, which is 0 without DirectOptions::allow_singular.
  int nullity = 0;

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

/// Solves A x = b by factorizing a square sparse matrix of `float` or `double`.
///
/// LLT and LDLT need both triangles. The solver keeps the matrix as it was when factorized, whatever happens to it
/// later. Wrong shapes throw UsageError and the memory limit throws MemoryError; after any failure the solver can be
/// given another matrix. Several threads may solve at once, as long as none is analyzing or factorizing.
///
/// A CUDA context factorizes on the CPU. The native back end then solves on the GPU, and the others on the CPU.
template <detail::Real T>
class LACUNA_EXPORT DirectSolver {
 public:
  /// Throws UsageError for options that are out of range or contradict each other.
  explicit DirectSolver(Context& context, const DirectOptions& options = {});
  DirectSolver(DirectSolver&& other) noexcept;
  DirectSolver& operator=(DirectSolver&& other) noexcept;
  ~DirectSolver();

  /// Chooses the order of elimination, and drops any earlier factor. Allocates nothing of the factor's size.
  AnalysisReport analyze(const SparseMatrix<T>& a);

  /// Reuses the last analysis if every entry of `a` lies within its pattern, and analyzes `a` otherwise.
  FactorReport factorize(const SparseMatrix<T>& a);

  /// `analyze`, then `factorize`.
  FactorReport compute(const SparseMatrix<T>& a);

  /// The solution for each vector that `b` stands for, as in a product with the matrix. Any fixed unknowns are zero.
  /// Throws NumericalError if the last factorization failed, if `b` is not finite, or if the solution fails its check.
  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> solve(const Eigen::MatrixBase<Derived>& b) const {
    return solve_dense(detail::Side::plain, b);
  }
  template <class E, int Axes>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] Array<E, Axes> solve(const Array<E, Axes>& b) const {
    return detail::Internals::make<Array<E, Axes>>(solve_array(detail::Side::plain, detail::Internals::of(b)));
  }
  [[nodiscard]] auto solve(const detail::HasActiveValues auto& field) const { return solve(active_values(field)); }

  /// The same with `values` for the unknowns of DirectOptions::fixed. `values` stands for as many vectors as `b` does,
  /// each with a number for each fixed unknown. What `b` has at those unknowns is ignored.
  template <class Derived, class Values>
  [[nodiscard]] detail::DenseLike<T, Derived> solve(const Eigen::MatrixBase<Derived>& b,
                                                    const Eigen::MatrixBase<Values>& values) const {
    const Eigen::Ref<const Eigen::MatrixX<T>> plain(values);
    const detail::Columns<const T> given{plain.data(), plain.rows(), plain.cols(), plain.outerStride()};
    return solve_dense(detail::Side::plain, b, &given);
  }
  template <class E, int Axes, class V, int ValueAxes>
    requires detail::NumberOrVector<E, T> && detail::NumberOrVector<V, T>
  [[nodiscard]] Array<E, Axes> solve(const Array<E, Axes>& b, const Array<V, ValueAxes>& values) const {
    return detail::Internals::make<Array<E, Axes>>(
        solve_array(detail::Side::plain, detail::Internals::of(b), &detail::Internals::of(values)));
  }
  template <class V, int ValueAxes>
  [[nodiscard]] auto solve(const detail::HasActiveValues auto& field, const Array<V, ValueAxes>& values) const {
    return solve(active_values(field), values);
  }

  /// Solves A^T x = b with the same factor. Any fixed unknowns are zero.
  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> solve_transposed(const Eigen::MatrixBase<Derived>& b) const {
    return solve_dense(detail::Side::transposed, b);
  }
  template <class E, int Axes>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] Array<E, Axes> solve_transposed(const Array<E, Axes>& b) const {
    return detail::Internals::make<Array<E, Axes>>(solve_array(detail::Side::transposed, detail::Internals::of(b)));
  }
  [[nodiscard]] auto solve_transposed(const detail::HasActiveValues auto& field) const {
    return solve_transposed(active_values(field));
  }

  /// The entries of the inverse at the positions that the analyzed matrix stores. It has no gradient. Throws as `solve`
  /// does, and for a singular matrix.
  [[nodiscard]] SparseMatrix<T> selected_inverse() const;

 private:
  friend detail::Internals;
  friend detail::SingularFallback<T>;

  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> solve_dense(detail::Side side, const Eigen::MatrixBase<Derived>& b,
                                                          const detail::Columns<const T>* values = nullptr) const {
    return detail::map_dense<T>(b, detail::to_int(b.rows()),
                                [&](auto in, auto out) { solve_columns(side, in, values, out); });
  }
  void solve_columns(detail::Side side, detail::Columns<const T> b, const detail::Columns<const T>* values,
                     detail::Columns<T> x) const;
  [[nodiscard]] detail::ArrayHandle solve_array(detail::Side side, const detail::ArrayHandle& load,
                                                const detail::ArrayHandle* values = nullptr) const;

  std::unique_ptr<detail::DirectState> state_;
  std::shared_ptr<detail::SingularFallback<T>> singular_;  // null without DirectOptions::allow_singular
  std::unique_ptr<detail::FixedUnknowns<T>> fixed_;        // null without DirectOptions::fixed
};

}  // namespace lacuna
