// Sparse matrices and their solvers. Link Lacuna::linalg, which needs no LLVM.
#pragma once

#include <lacuna/core/array.hpp>
#include <lacuna/core/context.hpp>
#include <lacuna/core/dlpack.hpp>
#include <lacuna/core/error.hpp>
#include <lacuna/core/scalar.hpp>
#include <lacuna/core/struct.hpp>
#include <lacuna/core/version.hpp>
#include <lacuna/solvers/direct_solver.hpp>
#include <lacuna/solvers/eigenpairs.hpp>
#include <lacuna/solvers/factor_queries.hpp>
#include <lacuna/solvers/krylov_solver.hpp>
#include <lacuna/solvers/least_squares.hpp>
#include <lacuna/sparse/matrix_builder.hpp>
#include <lacuna/sparse/matrix_market.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>
