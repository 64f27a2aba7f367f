#pragma once

namespace lacuna {

/// The outcome of a numerical method. The report that holds it also gives the cause in words.
enum class Status {
  ok,
  not_finite,             ///< The input holds NaN or infinity.
  not_symmetric,          ///< The method needs a symmetric matrix, and this one differs by more than rounding.
  not_positive_definite,  ///< The method needs a positive definite matrix.
  singular,               ///< Exactly, or to the working precision.
  unstable,               ///< The method lost its accuracy on a matrix that another method may solve.
  not_converged,          ///< The iterations ran out.
  stagnated,              ///< Rounding, a short restart or unsuited multigrid keeps the residual above the tolerance.
  breakdown,              ///< The method met a zero that it must divide by. Another method may not.
  incompatible,           ///< Part of the right-hand side lies in the null space, so there is no solution.
  line_search_failed,     ///< No step along Newton's direction lowers the energy.
  stopped,                ///< The caller's callback asked the method to stop.
  rank_deficient,         ///< The columns or the rows of a matrix depend on each other, so the answer is not unique.
  missed_eigenvalue,      ///< The inertia counts eigenvalues that the search did not find.
};

}  // namespace lacuna
