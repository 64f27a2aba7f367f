#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include <lacuna/core/error.hpp>
#include <lacuna/solvers/krylov_engine.hpp>

namespace lacuna {

/// Solves A x = b by a Krylov method, on the context's device.
///
/// V is the type of x and b: an Array or a Field of `float`, `double` or small vectors of them. A plain `float` or
/// `double` is short for an Array of that type. The unknowns of a field are the active cells of x. A matrix sees an
/// array as one long vector, and a field as one long vector in the order of `number_cells`. A matrix
/// with one row for each element acts on each component alike, so an array of 3-vectors is three right-hand sides.
///
/// Wrong shapes throw UsageError and the memory limit throws MemoryError. An exception from the caller's functions
/// passes through and leaves x unchanged. After any failure the solver can be used again. It is not thread-safe.
template <class V>
class KrylovSolver {
 public:
  using Vector = typename detail::KrylovTypes<V>::Vector;
  using Number = typename detail::KrylovTypes<V>::Number;

  /// Throws UsageError for options that are out of range.
  explicit KrylovSolver(Context& context, const KrylovOptions& options = {})
      : state_(detail::make_krylov_engine<Number>(context, options, std::type_identity<Handle>())) {}

  /// Sets the operator `a` and the preconditioner `m`, which approximates the inverse of `a`.
  ///
  /// - `a` is a square SparseMatrix, or a function.
  /// - `m` is a Preconditioner or an AlgebraicMultigrid to make from that matrix; a PreparedPreconditioner, or a
  ///   DirectSolver with a native factor, of any matrix of the same size; or a function.
  ///
  /// Matrices and factors are taken as they are now, and a bad value in a matrix is reported by `solve`. A function or
  /// kernel is copied, and is called as `f(in, out)` with two Vectors of the solver's own. It must be linear, and write
  /// only `out`, which starts as zeros. Fields have the active cells of x, and read as zero elsewhere.
  template <class A, class M = Preconditioner>
  void prepare(const A& a, const M& m = Preconditioner::none) {
    engine().prepare(erased(a), erased(m));
  }

  /// Call this after `prepare` to set the transposed operator and preconditioner, which a gradient through BiCGSTAB or
  /// GMRES uses. The call is needed if the operator is a function, and helps if the preconditioner is a function or a
  /// factor.
  template <class A, class M = Preconditioner>
  void prepare_transposed(const A& a, const M& m = Preconditioner::none) {
    engine().prepare_transposed(erased(a), erased(m));
  }

  /// Declares vectors that the operator maps to zero. They need not be orthogonal or independent, and each solve reads
  /// them anew. The solution has no component along them. A right-hand side with such a component is
  /// Status::incompatible.
  void set_null_space(const std::vector<Vector>& vectors) {
    std::vector<Handle> handles;
    handles.reserve(vectors.size());
    for (const Vector& vector : vectors) handles.push_back(detail::Internals::of(vector));
    engine().set_null_space(std::move(handles));
  }

  /// `b` may be `x` itself. A field `b` may belong to any tree, and is read at the active cells of x.
  IterationReport solve(const Vector& x, const Vector& b, const IterationOptions& iteration = {}) {
    return engine().solve(detail::Internals::of(x), detail::Internals::of(b), iteration);
  }

  /// The same for Eigen vectors. Without a warm start, `x` is resized.
  template <class Derived>
    requires(std::same_as<Vector, Array<Number>> && Derived::ColsAtCompileTime == 1)
  IterationReport solve(Eigen::VectorX<Number>& x, const Eigen::MatrixBase<Derived>& b,
                        const IterationOptions& iteration = {}) {
    const Vector right = to_array(b);
    const Vector left = iteration.warm_start ? to_array(x) : right;
    IterationReport report = solve(left, right, iteration);
    if (!std::isnan(report.residual)) {
      x.resize(left.size());
      detail::Internals::of(left).read_all(x.data(), x.size());
    }
    return report;
  }

 private:
  using Handle = std::remove_cvref_t<decltype(detail::Internals::of(std::declval<Vector&>()))>;
  using Engine = detail::KrylovEngine<Number, Handle>;

  [[nodiscard]] Engine& engine() const {
    if (!state_) throw UsageError("a KrylovSolver was used after it was moved from");
    return *state_;
  }

  [[nodiscard]] Vector to_array(const Eigen::Ref<const Eigen::VectorX<Number>>& values) const {
    return Vector(engine().context(), std::span(values.data(), values.size()));
  }

  static SparseMatrix<Number> erased(const SparseMatrix<Number>& matrix) { return matrix; }
  static Preconditioner erased(Preconditioner kind) { return kind; }
  static AlgebraicMultigrid erased(const AlgebraicMultigrid& multigrid) { return multigrid; }
  static PreparedPreconditioner<Number> erased(const PreparedPreconditioner<Number>& prepared) { return prepared; }
  static const DirectSolver<Number>* erased(const DirectSolver<Number>& solver) { return &solver; }

  template <std::invocable<const Vector&, const Vector&> F>
  static typename Engine::Function erased(F function) {
    return [function = std::move(function)](const Handle& in, const Handle& out) mutable {
      const auto source = detail::Internals::make<Vector>(in);
      const auto target = detail::Internals::make<Vector>(out);
      static_assert(std::is_void_v<decltype(function(source, target))>, "write the result to the second argument");
      function(source, target);
    };
  }

  std::unique_ptr<Engine> state_;
};

}  // namespace lacuna
