#include "tests/support/gradients.hpp"

namespace lacuna::testing {
namespace {

using Sparse = SparseMatrix<double>;
using Numbers = Array<double>;
using Plane = Field<double, 2>;

const IterationOptions tight{.tolerance = 1e-13};

class SolveGradients : public GradientTest {
 protected:
  /// A ring of springs, each also tied to the ground. Any drift makes it unsymmetric.
  Sparse assemble(double drift = 0, double ground = 1) {
    const MatrixBuilder<double> builder(context, 6, 6);
    kernel(context, "assemble", [&](Double wind, Double tie) {
      for_each(p, [&](Int i) {
        const Int j = (i + 1) % 6;
        add_entry(builder, i, i, p[i] + tie * p[j]);
        add_entry(builder, j, j, p[i]);
        add_entry(builder, i, j, wind * p[j] - p[i]);
        add_entry(builder, j, i, -p[i]);
      });
    })(drift, ground);
    return builder.build();
  }

  auto ring(double drift, bool transposed = false) {
    return kernel(context, "ring", [=, this](const Numbers& in, const Numbers& out) {
      for_each(in,
               [&](Int i) { out[i] = (2 + p[i] * p[i]) * in[i] + drift * p[0] * in[(i + (transposed ? 5 : 1)) % 6]; });
    });
  }

  Numbers x{context, 6, {.name = "x", .differentiable = true}};
};

TEST_F(SolveGradients, EachFactorizationLeadsBackToTheMatrixAndTheRightHandSide) {
  for (const Factorization method : {Factorization::llt, Factorization::ldlt, Factorization::lu}) {
    expect_right_derivatives([&] {
      DirectSolver<double> solver(context, {.method = method});
      EXPECT_TRUE(solver.compute(assemble(method == Factorization::lu ? 0.3 : 0)).ok());
      weigh(solver.solve(sin(p)));
      weigh(solver.solve_transposed(p));
    });
  }
}

TEST_F(SolveGradients, TheTapeKeepsAFactorThatItsSolverReplaces) {
  DirectSolver<double> solver(context);
  expect_right_derivatives([&] {
    x.assign(p);
    for (const double drift : {0.1, 0.5, -0.4}) {
      EXPECT_TRUE(solver.factorize(assemble(drift)).ok());
      x.assign(solver.solve(x));
    }
    weigh(x);
  });
}

TEST_F(SolveGradients, AFactorFromBeforeTheRecordingIsAConstant) {
  DirectSolver<float> solver(context);
  ASSERT_TRUE(solver.compute(SparseMatrix<float>::identity(context, 6) * 4).ok());
  EXPECT_THAT(gradient_of([&] { loss += sum(solver.solve(cast<float>(p))); }), ::testing::Each(0.25));
}

TEST_F(SolveGradients, AGradientSharesNothingWithItsSolverOrAnotherGradient) {
  DirectSolver<double> solver(context);
  ASSERT_TRUE(solver.compute(Sparse::identity(context, 6) * 4).ok());
  const auto pull_back = [&](const Numbers& b, double weight) {
    Numbers solution;
    Tape tape(context);
    tape.record([&] { solution = solver.solve(b); });
    tape.backward({{solution, full<double>(context, 6, weight)}});
    tape.backward({{solution, full<double>(context, 6, weight)}}, {.accumulate = true});
  };
  pull_back(p, 2);
  pull_back(x, 6);
  (void)solver.solve(full<double>(context, 6, 100));
  EXPECT_THAT(x.grad().to_vector(), ::testing::Each(3));
  x.grad().fill(7);
  EXPECT_THAT(p.grad().to_vector(), ::testing::Each(1));
}

TEST_F(SolveGradients, EachKrylovMethodOnAMatrix) {
  for (const KrylovMethod method :
       {KrylovMethod::cg, KrylovMethod::minres, KrylovMethod::bicgstab, KrylovMethod::gmres}) {
    expect_right_derivatives([&] {
      KrylovSolver<double> solver(context, {method});
      solver.prepare(assemble(method >= KrylovMethod::bicgstab ? 0.3 : 0), Preconditioner::jacobi);
      EXPECT_TRUE(solver.solve(x, sin(p), {.tolerance = 1e-13, .warm_start = true}).ok());
      weigh(x);
    });
  }
}

TEST_F(SolveGradients, ANullSpaceGivesThoseOfTheLeastSquaresAnswer) {
  expect_right_derivatives([&] {
    KrylovSolver<double> solver(context, {.constant_null_space = true});
    solver.prepare(assemble(0, 0));
    EXPECT_EQ(solver.solve(x, p, tight).status, Status::incompatible);
    weigh(x);
  });
}

TEST_F(SolveGradients, AKernelAsTheOperatorSeesItsDataAsItWas) {
  const Numbers diagonal(context, 6, {.differentiable = true});
  expect_right_derivatives([&] {
    KrylovSolver<double> solver(context);
    solver.prepare(kernel(context, "scale", [=](const Numbers& in, const Numbers& out) {
      for_each(in, [&](Int i) { out[i] = diagonal[i] * in[i]; });
    }));
    x.assign(p);
    for (const double shift : {1.0, 3.0}) {
      diagonal.assign(p * p + shift);
      EXPECT_TRUE(solver.solve(x, x, tight).ok());
    }
    diagonal.fill(9);
    weigh(x);
  });
}

TEST_F(SolveGradients, AnUnsymmetricKernelNeedsItsTranspose) {
  const auto program = [&](bool has_transpose) {
    return [=, this] {
      KrylovSolver<double> solver(context, {KrylovMethod::gmres});
      solver.prepare(ring(0.8));
      if (has_transpose) solver.prepare_transposed(ring(0.8, true));
      EXPECT_TRUE(solver.solve(x, p, tight).ok());
      weigh(x);
    };
  };
  expect_right_derivatives(program(true));
  EXPECT_TRUE(throws<UsageError>([&] { gradient_of(program(false)); }, "prepare_transposed"));
}

TEST_F(SolveGradients, AnOperatorWhoseCapturesHaveChangedIsRefused) {
  double factor = 2;
  KrylovSolver<double> solver(context);
  solver.prepare([&](const Numbers& in, const Numbers& out) { out.assign(factor * in); });
  Tape tape(context);
  tape.record([&] {
    EXPECT_TRUE(solver.solve(x, p).ok());
    loss += sum(x);
  });
  tape.backward(loss);
  EXPECT_DOUBLE_EQ(p.grad().read(0), 0.5);
  factor = 3;
  EXPECT_TRUE(throws<UsageError>([&] { tape.backward(loss); }, "has changed since it was recorded"));
}

TEST_F(SolveGradients, ASolveThatFailedHasNone) {
  expect_refused<NumericalError>(
      [&] {
        KrylovSolver<double> solver(context);
        solver.prepare(assemble());
        EXPECT_EQ(solver.solve(x, p, {.max_iterations = 1}).status, Status::not_converged);
        weigh(x);
      },
      "the iterations ran out");
}

/// An L of cells, and a pocket apart from it.
class FieldSolveGradients : public GradientTest {
 protected:
  FieldSolveGradients() {
    for (int i = 0; i < 5; ++i) {
      for (int j = 0; j < (i < 2 ? 4 : 2); ++j) u.write({i, j}, 0);
    }
    for (const int j : {6, 7}) u.write({6, j}, 0);
  }

  void fill_fields() {
    kernel(context, "fill", [&] {
      for_each(u, [&](Int i, Int j) {
        f(i, j) = sin(p[(i + j) % 6] + i);
        k(i, j) = p[(i + 2 * j) % 6];
      });
      parallel_for(Box<2>{{0, 0}, {8, 8}}, [&](Int i, Int j) {
        weights(i, j) = Vector<double, 2>(p[i % 6], p[j % 6] + 0.5);
        outside(i, j) = p[(i * j) % 6];
      });
    })();
  }

  void weigh_solution() {
    kernel(context, "weigh", [&] { for_each(u, [&](Int i, Int j) { loss += weighed(8 * i + j, u(i, j)); }); })();
  }

  Layout<2> layout;
  Node<2> cells = layout.root().pointer(2).bitmasked(4);
  Plane u = cells.place<double>("u", {.differentiable = true});
  Plane f = cells.place<double>("f", {.differentiable = true});
  Plane k = cells.place<double>("k", {.differentiable = true});
  Tree<2> tree = layout.finalize(context);

  Layout<2> dense_layout;
  Node<2> all_cells = dense_layout.root().dense(8);
  Field<Eigen::Vector2d, 2> weights =
      all_cells.place<Eigen::Vector2d>("weights", {.background = Eigen::Vector2d::Ones(), .differentiable = true});
  Plane outside = all_cells.place<double>("outside", {.differentiable = true});
  Field<bool, 2> solid = all_cells.place<bool>("solid", {.background = true});
  Tree<2> dense_tree = dense_layout.finalize(context);
};

TEST_F(FieldSolveGradients, AKernelOnFieldsAsTheOperator) {
  expect_right_derivatives([&] {
    fill_fields();
    KrylovSolver<Plane> solver(context);
    solver.prepare(kernel(context, "screened", [&](const Plane& in, const Plane& out) {
      for_each(in, [&](Int i, Int j) {
        out(i, j) = (4 + k(i, j)) * in(i, j) - in(i - 1, j) - in(i + 1, j) - in(i, j - 1) - in(i, j + 1);
      });
    }));
    EXPECT_TRUE(solver.solve(u, f, tight).ok());
    EXPECT_TRUE(solver.solve(u, u, tight).ok());
    weigh_solution();
  });
}

TEST_F(FieldSolveGradients, PoissonByItsSource) {
  if (on_simulator()) GTEST_SKIP() << "dozens of multigrid solves take too long on the simulator";
  PoissonSolver<double, 2> solver(context);
  solver.prepare(u);
  expect_right_derivatives([&] {
    fill_fields();
    EXPECT_TRUE(solver.solve(u, f, tight).ok());
    EXPECT_TRUE(solver.solve(u, u, tight).ok());
    weigh_solution();
  });
}

TEST_F(FieldSolveGradients, PoissonByItsCoefficientsAsTheyWereWhenSolved) {
  if (on_simulator()) GTEST_SKIP() << "dozens of multigrid solves take too long on the simulator";
  PoissonSolver<double, 2> solver(context);
  expect_right_derivatives([&] {
    fill_fields();
    solver.prepare(u, {.cell_size = 0.7, .cell_diagonal = k, .face_weights = weights, .surface_pressure = outside});
    EXPECT_TRUE(solver.solve(u, f, tight).ok());
    k.fill(3);
    solver.prepare(u, {.cell_diagonal = k, .face_weights = weights});
    EXPECT_TRUE(solver.solve(u, u, tight).ok());
    weigh_solution();
  });
}

TEST_F(FieldSolveGradients, PoissonWithASealedPocket) {
  if (on_simulator()) GTEST_SKIP() << "dozens of multigrid solves take too long on the simulator";
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) solid.write({i, j}, j >= 5 && !(i == 6 && j >= 6));
  }
  expect_right_derivatives([&] {
    fill_fields();
    EXPECT_EQ(solve_poisson(u, f, tight, {.solid = solid, .face_weights = weights}).status, Status::incompatible);
    weigh_solution();
  });
}

TEST_F(FieldSolveGradients, PoissonFollowsItsCoefficientsThoughItWasPreparedBeforeTheRecording) {
  tree.clear();
  u.write({1, 1}, 0);
  const auto fill = kernel(context, "fill", [&] { f(1, 1) = p[0], k(1, 1) = p[1]; });
  fill();
  PoissonSolver<double, 2> solver(context);
  solver.prepare(u, {.cell_diagonal = k});
  const std::vector<double> gradient = gradient_of([&] {
    fill();
    EXPECT_TRUE(solver.solve(u, f, tight).ok());
    kernel(context, "take", [&] { loss += u(1, 1); })();
  });
  EXPECT_NEAR(gradient[1], -0.7 / (5.3 * 5.3), 1e-12);
}

TEST_F(FieldSolveGradients, PoissonOfOneCellHasTheGradientOfItsFormula) {
  tree.clear();
  u.write({1, 1}, 0);
  const std::vector<double> gradient = gradient_of([&] {
    kernel(context, "fill", [&] { f(1, 1) = p[0], k(1, 1) = p[1]; })();
    EXPECT_TRUE(solve_poisson(u, f, tight, {.cell_diagonal = k}).ok());
    kernel(context, "take", [&] { loss += u(1, 1); })();
  });
  EXPECT_NEAR(gradient[0], 1 / 5.3, 1e-12);
  EXPECT_NEAR(gradient[1], -0.7 / (5.3 * 5.3), 1e-12);
}

}  // namespace
}  // namespace lacuna::testing
