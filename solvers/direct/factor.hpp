#pragma once

#include <atomic>
#include <optional>

#include "solvers/direct/backend.hpp"
#include "solvers/direct/screen.hpp"

namespace lacuna::detail {

/// The accuracy that answers are held to.
struct Accuracy {
  double epsilon = 0;     ///< Of the caller's number type.
  double goal = 0;        ///< The backward error at which refinement stops.
  double acceptable = 0;  ///< The largest backward error of an answer that is returned.
  double cube_root_of_epsilon = 0;
  /// An answer whose forward error is likely to be below this is not examined. It is far below the error that is
  /// refused, since the condition number comes from one random vector, which by chance may show too little.
  double harmless_error = 0;

  /// An answer that is larger than its right-hand side by this much, after scaling, has no digit to trust.
  [[nodiscard]] double most_growth() const { return 0.25 / epsilon; }

  /// A singular matrix nearly always has a pivot below this bound. Such a pivot is the rounding error of all the steps
  /// before it, or is one of a few pivots whose product is that small.
  [[nodiscard]] double safe_pivot(int size) const { return 16 * std::max(cube_root_of_epsilon, size * epsilon); }
};

template <class T>
inline constexpr Accuracy accuracy_of = std::same_as<T, float> ? Accuracy{0x1p-23, 0x1p-21, 0x1p-17, 4.92e-3, 1e-4}
                                                               : Accuracy{0x1p-52, 0x1p-48, 0x1p-41, 6.06e-6, 1e-6};

/// The largest error of a solution, from each of its two causes.
struct ForwardError {
  double present;   ///< Its distance from the exact solution of the numbers that were given.
  double inherent;  ///< How far it would move if those numbers were rounded otherwise, at random.
};

/// A matrix and its factorization, which together give checked answers. Safe from several threads.
struct Factor {
  ScaledMatrix matrix;
  RowSums row_sums;
  std::shared_ptr<const Backend> backend;
  Accuracy accuracy;
  int max_refinements = 0;
  double least_condition = 0;  ///< What `find_dependent_column` has shown.
  // What `norm` and `condition` have found, or 0. Threads that race to find a number find the same.
  alignas(std::atomic_ref<double>::required_alignment) mutable RowSums column_sums{};
  alignas(std::atomic_ref<double>::required_alignment) mutable std::array<double, 2> conditions{};

  /// The infinity norm of the matrix or of its transpose.
  [[nodiscard]] RowSums norm(Side side) const;

  /// Solves, refines and checks. Throws NumericalError rather than return a doubtful answer.
  void solve(Side side, Columns<const double> b, Columns<double> x) const;

  /// Looks for a null vector by inverse iteration. If the matrix is singular to working precision, returns the column
  /// with the null vector's largest entry. A step of refinement must shrink an error by a factor below `most_left`.
  [[nodiscard]] std::optional<int> find_dependent_column(double most_left);

  /// How much solving with the scaled matrix magnifies errors of random sign, such as rounding errors. The first call
  /// for each side costs a substitution.
  [[nodiscard]] double condition(Side side) const;
  /// To save that substitution: a caller may solve for `fill_condition_probe`, and give the result's max norm.
  [[nodiscard]] bool knows_condition(Side side) const;
  void note_condition(Side side, double probe_size) const;

  /// Also writes the residual of x with no error from rounding, so that a step of refinement can remove the `present`
  /// error.
  [[nodiscard]] ForwardError estimate_error(Side side, const double* b, const double* x, double* residual) const;
};

/// Numbers in [-1, 1] that never vary.
void fill_condition_probe(std::span<double> probe);

/// For each equation, the fraction of its terms that `estimate_error` counts as rounding error. It never varies.
std::vector<double> rounding_noise(int size);

/// Throws NumericalError if a solution with this largest magnitude cannot be given as `float`.
void require_in_range_of_float(double largest);

}  // namespace lacuna::detail
