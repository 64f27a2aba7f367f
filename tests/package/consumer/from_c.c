/* Solves a system through the C interface. */
#include <stdio.h>

#include <lacuna/lacuna.h>

int main(void) {
  const int32_t indices[] = {0, 1};
  const double values[] = {2, 4};
  double x[] = {6, 8};
  lacuna_context* context = NULL;
  lacuna_matrix* a = NULL;
  lacuna_solver* solver = NULL;
  if (lacuna_context_create(NULL, &context) ||
      lacuna_matrix_from_triplets(context, 2, 2, 2, indices, indices, values, &a) ||
      lacuna_solver_create(context, LACUNA_LU, &solver) || lacuna_solver_factorize(solver, a) ||
      lacuna_solver_solve(solver, 1, x, x)) {
    fprintf(stderr, "%s\n", lacuna_last_error());
  }
  lacuna_solver_destroy(solver);
  lacuna_matrix_destroy(a);
  lacuna_context_destroy(context);
  return x[0] == 3 && x[1] == 2 ? 0 : 1;
}
