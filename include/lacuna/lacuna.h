/* Lacuna's sparse matrices and solvers for C99, and for any language that can call C. Link Lacuna::linalg, or use
 * `pkg-config lacuna`.
 *
 * A function that can fail returns a lacuna_status, and no exception leaves it. A function that makes an object sets
 * its last argument to NULL if it fails. Indices count from 0. A dense matrix is stored column after column. Lacuna
 * copies what it is given. Objects may be destroyed in any order, and destroying NULL does nothing. One thread at a
 * time may use a solver or change a matrix. */
#ifndef LACUNA_LACUNA_H
#define LACUNA_LACUNA_H

#include <stddef.h>
#include <stdint.h>

#include <lacuna/core/version.h>

#define LACUNA_C_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

typedef struct lacuna_context lacuna_context;
typedef struct lacuna_matrix lacuna_matrix;
typedef struct lacuna_solver lacuna_solver;

/* The numbers of all the constants below never change. */

typedef int32_t lacuna_status;
enum {
  LACUNA_OK = 0,
  /* The outcomes of numerical methods, as in lacuna::Status. */
  LACUNA_NOT_FINITE = 1,
  LACUNA_NOT_SYMMETRIC = 2,
  LACUNA_NOT_POSITIVE_DEFINITE = 3,
  LACUNA_SINGULAR = 4,
  LACUNA_UNSTABLE = 5,
  LACUNA_NOT_CONVERGED = 6,
  LACUNA_STAGNATED = 7,
  LACUNA_BREAKDOWN = 8,
  LACUNA_INCOMPATIBLE = 9,
  LACUNA_RANK_DEFICIENT = 10,
  LACUNA_MISSED_EIGENVALUE = 11,
  /* What C++ would throw. */
  LACUNA_USAGE_ERROR = -1,
  LACUNA_MEMORY_ERROR = -2,
  LACUNA_NUMERICAL_ERROR = -3, /* A direct solve has no answer that passes its checks. */
  LACUNA_FILE_ERROR = -4,
  LACUNA_DEVICE_ERROR = -5,
  LACUNA_INTERNAL_ERROR = -6
};

/* The version of the library that the program has loaded. LACUNA_VERSION_STRING is that of this header. */
LACUNA_C_EXPORT const char* lacuna_version(void);

/* The cause of this thread's last failure, in one line. It is valid until the next failure on this thread. */
LACUNA_C_EXPORT const char* lacuna_last_error(void);

/* Zero is the default of each member. */
typedef struct lacuna_context_options {
  int64_t memory_limit; /* in bytes */
  int32_t threads;
  int32_t use_cuda;
} lacuna_context_options;

/* `options` may be NULL. */
LACUNA_C_EXPORT lacuna_status lacuna_context_create(const lacuna_context_options* options, lacuna_context** context);
LACUNA_C_EXPORT void lacuna_context_destroy(lacuna_context* context);

/* Entries may come in any order within a row or a column, and those at one position are summed. The offsets start at 0,
 * and there is one more of them than there are rows (CSR) or columns (CSC). A symmetric matrix needs both triangles. */
LACUNA_C_EXPORT lacuna_status lacuna_matrix_from_csr(lacuna_context* context, int32_t rows, int32_t columns,
                                                     const int64_t* offsets, const int32_t* column_indices,
                                                     const double* values, lacuna_matrix** matrix);
LACUNA_C_EXPORT lacuna_status lacuna_matrix_from_csc(lacuna_context* context, int32_t rows, int32_t columns,
                                                     const int64_t* offsets, const int32_t* row_indices,
                                                     const double* values, lacuna_matrix** matrix);
LACUNA_C_EXPORT lacuna_status lacuna_matrix_from_triplets(lacuna_context* context, int32_t rows, int32_t columns,
                                                          int64_t count, const int32_t* row_indices,
                                                          const int32_t* column_indices, const double* values,
                                                          lacuna_matrix** matrix);
/* Reads a Matrix Market file. */
LACUNA_C_EXPORT lacuna_status lacuna_matrix_read(lacuna_context* context, const char* path, lacuna_matrix** matrix);
LACUNA_C_EXPORT void lacuna_matrix_destroy(lacuna_matrix* matrix);

/* New values for the `count` entries that the matrix was made from, in their order. Not for a matrix from a file. */
LACUNA_C_EXPORT lacuna_status lacuna_matrix_set_values(lacuna_matrix* matrix, int64_t count, const double* values);
/* Any of the three results may be NULL. */
LACUNA_C_EXPORT lacuna_status lacuna_matrix_shape(const lacuna_matrix* matrix, int32_t* rows, int32_t* columns,
                                                  int64_t* nonzeros);
/* y = A x for `count` vectors. */
LACUNA_C_EXPORT lacuna_status lacuna_matrix_multiply(const lacuna_matrix* matrix, int32_t count, const double* x,
                                                     double* y);

/* Methods. */
enum {
  LACUNA_LLT = 0,
  LACUNA_LDLT = 1,
  LACUNA_LU = 2,
  LACUNA_LEAST_SQUARES = 3,
  LACUNA_CG = 4,
  LACUNA_MINRES = 5,
  LACUNA_BICGSTAB = 6,
  LACUNA_GMRES = 7
};

LACUNA_C_EXPORT lacuna_status lacuna_solver_create(lacuna_context* context, int32_t method, lacuna_solver** solver);
LACUNA_C_EXPORT void lacuna_solver_destroy(lacuna_solver* solver);

/* Settings. */
enum {
  LACUNA_ALLOW_SINGULAR = 0, /* 0 or 1, for LLT, LDLT and LU; 0 by default */
  LACUNA_PRECONDITIONER = 1, /* This and the rest are for Krylov methods. LACUNA_JACOBI by default */
  LACUNA_TOLERANCE = 2,      /* 1e-8 by default */
  LACUNA_MAX_ITERATIONS = 3  /* 10,000 by default */
};

/* Preconditioners. */
enum {
  LACUNA_NO_PRECONDITIONER = 0,
  LACUNA_JACOBI = 1,
  LACUNA_INCOMPLETE_CHOLESKY = 2,
  LACUNA_INCOMPLETE_LU = 3,
  LACUNA_MULTIGRID = 4
};

/* Changing either of the first two settings drops the factor. A setting that the method has no use for is an error. */
LACUNA_C_EXPORT lacuna_status lacuna_solver_set(lacuna_solver* solver, int32_t setting, double value);
/* Chooses multigrid for elasticity, and drops the factor. `coordinates` has `dimension` numbers for each point in turn.
 */
LACUNA_C_EXPORT lacuna_status lacuna_solver_set_points(lacuna_solver* solver, int32_t dimension, int32_t count,
                                                       const double* coordinates);

/* Factorizes, with the last analysis if it fits. A Krylov method makes its preconditioner. */
LACUNA_C_EXPORT lacuna_status lacuna_solver_factorize(lacuna_solver* solver, const lacuna_matrix* matrix);
/* Solves for `count` right-hand sides. `x` may be `b` itself, and is unchanged after a failure. */
LACUNA_C_EXPORT lacuna_status lacuna_solver_solve(lacuna_solver* solver, int32_t count, const double* b, double* x);
/* The same for A^T x = b, with LLT, LDLT or LU. */
LACUNA_C_EXPORT lacuna_status lacuna_solver_solve_transposed(lacuna_solver* solver, int32_t count, const double* b,
                                                             double* x);

/* Figures of the last factorization, or for the last two, of the last solve by a Krylov method. */
enum {
  LACUNA_NULLITY = 0,
  LACUNA_NEGATIVE_EIGENVALUES = 1, /* not for LU */
  LACUNA_LOG_DETERMINANT = 2,
  LACUNA_DETERMINANT_SIGN = 3,
  LACUNA_CONDITION_ESTIMATE = 4,
  LACUNA_ITERATIONS = 5,       /* of all the right-hand sides together */
  LACUNA_RELATIVE_RESIDUAL = 6 /* the largest */
};

LACUNA_C_EXPORT lacuna_status lacuna_solver_get(const lacuna_solver* solver, int32_t figure, double* value);
/* Writes LACUNA_NULLITY orthonormal columns. */
LACUNA_C_EXPORT lacuna_status lacuna_solver_null_space(const lacuna_solver* solver, double* vectors);

/* The `count` lowest solutions of K x = lambda M x in rising order, or those nearest to `*nearest_to` if that is not
 * NULL. A NULL `m` is the identity. `vectors` has room for `count` columns, or is NULL. */
LACUNA_C_EXPORT lacuna_status lacuna_eigenpairs(const lacuna_matrix* k, const lacuna_matrix* m, int32_t count,
                                                const double* nearest_to, double* values, double* vectors);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
