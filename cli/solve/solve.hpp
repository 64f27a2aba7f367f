// What the direct and the iterative paths of `lacuna solve` share.
#pragma once

#include <lacuna/linalg.hpp>

#include "cli/commands.hpp"

namespace lacuna::cli {

using Vectors = Array<double, 2>;

struct System {
  SparseMatrix<double> a;
  Vectors b;
};

/// |b - A x| / (|A| |x| + |b|) in the infinity norm, for the worst right-hand side.
double backward_error(const System& system, const Vectors& x);

/// Both save the solution and print their report, or throw.
void solve_directly(Context& context, const System& system, const SolveOptions& options);
void solve_iteratively(Context& context, const System& system, const SolveOptions& options);

}  // namespace lacuna::cli
