#pragma once

#include <string>

#include <lacuna/distributed/cluster.hpp>
#include <lacuna/solvers/iteration.hpp>
#include <lacuna/sparse/matrix_builder.hpp>

namespace lacuna {

struct ClusterSolverOptions {
  /// PETSc's options may choose another.
  KrylovMethod method = KrylovMethod::cg;
  /// Declares that A maps constants to zero. In a matrix of blocks, each component has its own constant.
  bool constant_null_space = false;
  /// With "flow_", this solver reads `-flow_pc_type` and so on in place of PETSc's plain options.
  std::string options_prefix{};
};

namespace detail {
namespace distributed {
class ClusterSolverState;
}

/// A ClusterSolver with its types erased.
class LACUNA_EXPORT ClusterSolverHandle {
 public:
  ClusterSolverHandle(const ClusterHandle& cluster, ClusterSolverOptions options);

  void prepare(const std::shared_ptr<EntryLog>& log, const FieldHandle& numbers);
  void prepare(const std::shared_ptr<EntryLog>& log, int own_rows);
  IterationReport solve(const FieldHandle& x, const FieldHandle& b, ElementType element,
                        const IterationOptions& options);
  IterationReport solve(const ArrayHandle& x, const ArrayHandle& b, ElementType element,
                        const IterationOptions& options);

 private:
  std::shared_ptr<distributed::ClusterState> cluster_;
  ClusterSolverOptions options_;
  std::shared_ptr<distributed::ClusterSolverState> prepared_;
};
}  // namespace detail

/// Solves A x = b through PETSc, where A is the sum of what the ranks have put in their matrix builders. The true
/// residual decides when a solve ends, and the report means what that of a KrylovSolver does.
///
/// All its functions are collective, and an error is thrown on all ranks.
class ClusterSolver {
 public:
  /// Throws UsageError if Lacuna was built without PETSc.
  explicit ClusterSolver(const BasicCluster& cluster, ClusterSolverOptions options = {})
      : state_(detail::Internals::of(cluster), std::move(options)) {}

  /// Empties each rank's builder, which has the size of the whole matrix and may hold entries of any row. The rows
  /// belong to the cells of `numbers`, a distributed field. Throws UsageError unless the builder is square and has a
  /// row for each cell, and unless `numbers` holds what `number_cells` would now write.
  template <class Entry, int Axes>
  void prepare(const MatrixBuilder<Entry>& builder, const Field<int, Axes>& numbers) {
    state_.prepare(detail::Internals::of(builder), detail::Internals::of(numbers));
  }

  /// The same with no field. This rank has `own_rows` of the builder's rows, which follow those of the lower ranks.
  template <class Entry>
  void prepare(const MatrixBuilder<Entry>& builder, int own_rows) {
    state_.prepare(detail::Internals::of(builder), own_rows);
  }

  /// An element is a number of the builder's type or, if its entries are blocks, a vector of their size. `b` may be
  /// `x`. Throws UsageError unless each rank has the active cells of `x` that it had of `numbers`. It is differentiable
  /// with respect to `b`, and to the entries if `prepare` was recorded too.
  template <Element T, int Axes>
  IterationReport solve(const Field<T, Axes>& x, const Field<T, Axes>& b, const IterationOptions& options = {}) {
    return state_.solve(detail::Internals::of(x), detail::Internals::of(b), detail::ElementTraits<T>::type, options);
  }

  /// The same for arrays, which have an element for each of this rank's rows.
  template <Element T>
  IterationReport solve(const Array<T>& x, const Array<T>& b, const IterationOptions& options = {}) {
    return state_.solve(detail::Internals::of(x), detail::Internals::of(b), detail::ElementTraits<T>::type, options);
  }

 private:
  detail::ClusterSolverHandle state_;
};

}  // namespace lacuna
