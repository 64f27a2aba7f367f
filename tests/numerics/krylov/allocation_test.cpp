// No iteration allocates, once the first has compiled its kernels.
#include <lacuna/lacuna.hpp>

#include "tests/solvers/iterative/support.hpp"
#include "tests/support/allocations.hpp"

namespace lacuna::testing {
namespace {

constexpr int side = 24;  // enough for several threads

class Allocations : public MethodTest {
 protected:
  /// Runs through a restart of GMRES.
  template <class V, class X, class B>
  static int allocations_in_iterations(KrylovSolver<V>& solver, X& x, const B& b) {
    int at_first = 0;
    int at_last = -1;
    const auto count = [&](const IterationProgress& progress) {
      (progress.iterations == 1 ? at_first : at_last) = allocations_so_far();
      return true;
    };
    EXPECT_EQ(solver.solve(x, b, {.tolerance = 0, .max_iterations = 8, .progress = count}).iterations, 8);
    return at_last - at_first;
  }

  static KrylovOptions options() { return {.method = GetParam(), .restart = 3, .constant_null_space = true}; }
};

INSTANTIATE_TEST_SUITE_P(, Allocations, ::testing::ValuesIn(krylov_methods));

TEST_P(Allocations, IterationsOnAMatrixMakeNone) {
  const Sparse a = square(context, floating_laplacian(random, side, side, side));
  const VectorXd b = a * random_vector(a.rows());
  KrylovSolver<double> solver(context, options());
  for (const Preconditioner kind : {none, jacobi, block_jacobi, incomplete_cholesky, incomplete_lu}) {
    solver.prepare(a.with_block_size(2), kind);
    EXPECT_EQ(allocations_in_iterations(solver, x, b), 0);
  }
  Solver direct(context, {llt});
  ASSERT_TRUE(is_ok(direct.compute(square(context, laplacian(side * side, side, 1)))));
  solver.prepare(a, direct);
  EXPECT_EQ(allocations_in_iterations(solver, x, b), 0);
}

TEST_P(Allocations, IterationsOnFieldsMakeNone) {
  using Values = Field<double, 1>;
  constexpr int cells = side * side * side;
  Layout<1> layout;
  const auto leaf = layout.root().pointer(cells / 64).bitmasked(64);
  const Values u = leaf.place<double>("u");
  const Values f = leaf.place<double>("f");
  const Tree<1> tree = layout.finalize(context);
  kernel(context, "fill", [&] { parallel_for(cells, [&](Int i) { f[i] = i * i % 7 - 2.0; }); })();

  KrylovSolver<Values> solver(context, options());
  solver.prepare(kernel(context, "a kernel with a long name", [](const Values& in, const Values& out) {
    for_each(in, [&](Int i) { out[i] = 2 * in[i] - in[i - 1] - in[i + 1]; });
  }));
  EXPECT_EQ(allocations_in_iterations(solver, u, f), 0);
}

}  // namespace
}  // namespace lacuna::testing
