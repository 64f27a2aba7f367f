// A x = b with its rows divided among the ranks. PETSc's method runs inside the restarts of Lacuna's own solvers
// (solvers/iterative/krylov.hpp), so the true residual decides when a solve ends, and a report means the same.
#pragma once

#include "distributed/blocks/cluster_state.hpp"
#include "distributed/solve/null_space.hpp"
#include "solvers/iterative/krylov.hpp"

namespace lacuna::detail::distributed {

/// Throws UsageError, naming the solver, in a build without PETSc.
void require_backend(const ClusterState& cluster, std::string_view solver);

/// Every function is collective. The vectors hold `double`, but a single x is rounded to `float` before it is judged.
class DistributedSystem final : LinearSystem {
 public:
  DistributedSystem(std::shared_ptr<ClusterState> cluster, BackendProblem problem, NullSpace null_space,
                    bool is_single);

  [[nodiscard]] bool uses_multigrid() const { return backend_ && backend_->uses_multigrid(); }

  /// The system of the transposed matrix, which is made on first use.
  [[nodiscard]] DistributedSystem& transposed();

  /// Writes `solution` unless the status is Status::not_finite, and reads it for a warm start. For `confirms`, see
  /// Krylov.
  IterationReport solve(std::span<double> solution, std::span<const double> right_hand_side,
                        const IterationOptions& options, bool confirms);

 private:
  [[nodiscard]] bool is_single() const override { return is_single_; }
  [[nodiscard]] double max_norm(Vector v) override { return largest_of(vectors_[v]); }
  [[nodiscard]] Deferred dot(Vector u, Vector v) override;
  void zero(Vector v) override { std::ranges::fill(vectors_[v], 0); }
  void axpby(Vector out, const Deferred& alpha, Vector u, const Deferred& beta, Vector v) override;
  void apply(Vector in, Vector out) override;
  void precondition(Vector in, Vector out) override;
  Deferred project(Vector v) override;
  [[nodiscard]] std::optional<Deferred> equilibrated_norm(Vector v) override;

  [[nodiscard]] double largest_of(std::span<const double> numbers) const;
  void round_if_single(Vector v);
  void run_backend(Restart& restart);
  [[nodiscard]] IterationOptions agree_on(const IterationOptions& options) const;

  std::shared_ptr<ClusterState> cluster_;
  Communicator& ranks_;
  BackendProblem settings_;  // with no entries
  NullSpace null_space_;
  bool is_single_;
  bool is_finite_ = true;
  bool is_busy_ = false;
  /// The back end has A / 2^exponent, whose largest entry is near 1, since PETSc has absolute thresholds.
  int exponent_ = 0;
  std::shared_ptr<Backend> backend_;  // null if the matrix is empty or not finite
  std::vector<double> row_norms_;     // of the back end's matrix
  std::vector<std::vector<double>> vectors_;
  std::unique_ptr<DistributedSystem> transposed_;
};

}  // namespace lacuna::detail::distributed
