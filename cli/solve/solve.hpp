// What the paths of `lacuna solve` share.
#pragma once

#include <lacuna/linalg.hpp>

#include "cli/commands.hpp"

namespace lacuna::cli {

using Vectors = Array<double, 2>;

struct System {
  SparseMatrix<double> a;
  Vectors b;
};

/// Both throw FileError unless the file is a Matrix Market one.
SparseMatrix<double> load_matrix(Context& context, const std::string& path);
Vectors load_vectors(Context& context, const std::string& path);

/// The first row of a report.
void print_shape(const SparseMatrix<double>& a);

/// |b - A x| / (|A| |x| + |b|) in the infinity norm, for the worst right-hand side.
double backward_error(const System& system, const Vectors& x);

/// Each saves the solution and prints its report, or throws.
void solve_directly(Context& context, const System& system, const SolveOptions& options);
void solve_iteratively(Context& context, const System& system, const SolveOptions& options);
void solve_least_squares(const System& system, const SolveOptions& options);
void solve_eigenproblem(Context& context, const SparseMatrix<double>& k, const SolveOptions& options);

}  // namespace lacuna::cli
