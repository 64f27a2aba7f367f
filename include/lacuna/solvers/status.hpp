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
};

}  // namespace lacuna
