// What a distributed solve needs of PETSc: a matrix whose rows are divided among the ranks, and a method that improves
// a solution. Whether the solution is good enough is not the back end's to say.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <lacuna/solvers/iteration.hpp>

namespace lacuna::detail::distributed {

/// Each rank has consecutive rows, which follow those of the lower ranks.
struct RowRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t total = 0;  ///< of all ranks
};

/// Entries of any rank's rows. Those at one position are summed, whichever ranks have them.
struct Triplets {
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  std::vector<double> values;

  void add(std::int64_t row, std::int64_t column, double value) {
    rows.push_back(row);
    columns.push_back(column);
    values.push_back(value);
  }
};

struct BackendProblem {
  RowRange rows;
  Triplets entries{};
  int block_size = 1;
  KrylovMethod method = KrylovMethod::cg;
  std::string options_prefix{};
  /// Whether the matrix has a null space. The preconditioner is then made from a regular matrix, in which the diagonal
  /// is raised in one row for each null vector. For a right-hand side that has solutions, that matrix gives one of
  /// them.
  bool is_singular = false;
  std::vector<int> pinned_rows{};  ///< those of this rank, counted from its first
};

/// Every function is collective, and throws the same error on all ranks. Vectors have this rank's rows.
class Backend {
 public:
  enum class Outcome {
    ended,
    indefinite_matrix,
    indefinite_preconditioner,
    failed_preconditioner,
    breakdown,
    not_finite
  };

  virtual ~Backend() = default;

  virtual void multiply(std::span<const double> in, std::span<double> out) = 0;
  virtual void find_row_norms(std::span<double> norms) = 0;
  /// Of this rank's rows.
  [[nodiscard]] virtual Triplets entries() = 0;
  [[nodiscard]] virtual bool uses_multigrid() const = 0;

  /// Iterates on A x = b from zero. After each iteration it passes `goes_on` the fraction of the residual that it
  /// believes is left. Unless it fails, it makes at least one iteration.
  [[nodiscard]] virtual Outcome solve(std::span<const double> b, std::span<double> x,
                                      const std::function<bool(double)>& goes_on) = 0;
};

}  // namespace lacuna::detail::distributed
