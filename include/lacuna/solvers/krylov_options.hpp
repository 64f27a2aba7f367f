#pragma once

#include <lacuna/solvers/iteration.hpp>

namespace lacuna {

/// The preconditioners that a KrylovSolver can make from its matrix.
enum class Preconditioner {
  none,
  jacobi,               ///< The diagonal.
  block_jacobi,         ///< The diagonal blocks of a matrix in blocks.
  incomplete_cholesky,  ///< With no fill, for a symmetric matrix. The diagonal is raised if a pivot is not positive.
  incomplete_lu,        ///< With no fill, for any matrix.
  multigrid,            ///< AlgebraicMultigrid with its default settings.
};

struct KrylovOptions {
  KrylovMethod method = KrylovMethod::cg;
  /// The iterations of GMRES between two restarts, from 1 to 10,000.
  int restart = 30;
  /// Declares that the operator maps a constant to zero. With small vectors as elements, any constant vector counts.
  bool constant_null_space = false;
};

}  // namespace lacuna
