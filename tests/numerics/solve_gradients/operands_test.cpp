// Gradients through fixed unknowns, element matrices, parts of matrices, and every form of operand.
#include "tests/support/gradients.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector2d;
using Sparse = SparseMatrix<double>;

class OperandGradients : public GradientTest {
 protected:
  /// A ring of six springs, each tied to the ground. Any drift makes it unsymmetric.
  Sparse ring(double drift) {
    kernel(context, "ring", [&](Double wind) {
      for_each(p, [&](Int i) {
        const Eigen::Matrix<Double, 2, 2> spring{{2 * p[i], wind * p[0] - p[i]}, {-p[i], p[i] * p[i] + p[i]}};
        add_element(builder, {i, (i + 1) % 6}, spring);
      });
    })(drift);
    return builder.build();
  }

  Array<Vector2d> pairs(int count) {
    const Array<Vector2d> result(context, count, {.differentiable = true});
    kernel(context, "pairs", [&] {
      for_each(result, [&](Int i) { result[i] = Eigen::Vector<Double, 2>(sin(p[i]), p[5 - i] * p[i]); });
    })();
    return result;
  }

  MatrixBuilder<double> builder{context, 6, 6};
};

TEST_F(OperandGradients, FixedUnknownsLeadBackToTheLoadTheValuesAndTheMatrix) {
  for (const Factorization method : {Factorization::llt, Factorization::lu}) {
    expect_right_derivatives([&] {
      DirectSolver<double> solver(context, {.method = method, .fixed = {4, 1}});
      EXPECT_TRUE(solver.compute(ring(method == Factorization::lu ? 0.3 : 0)).ok());
      weigh(solver.solve(pairs(6), pairs(2)));
      weigh(solver.solve(Array<double>(context, 6), pairs(1)));
      weigh(solver.solve_transposed(pairs(6)));
    });
  }
}

TEST_F(OperandGradients, ComponentsAsRightHandSides) {
  DirectSolver<double> factor(context);
  ASSERT_TRUE(factor.compute(Sparse::identity(context, 6) * 3).ok());
  expect_right_derivatives([&] {
    const Sparse tall = ring(0.3).block(0, 1, 6, 4);
    weigh(tall * pairs(4));
    weigh(tall.transpose_times(pairs(6)));
    weigh(least_squares(tall, pairs(6)));
    KrylovSolver<Array<Vector2d>> solver(context);
    solver.prepare(ring(0), factor);
    const Array<Vector2d> x(context, 6, {.differentiable = true});
    EXPECT_TRUE(solver.solve(x, pairs(6), {.tolerance = 1e-13}).ok());
    weigh(x);
  });
}

TEST_F(OperandGradients, AnArrayWithThreeAxes) {
  const Array<Vector2d, 3> grid(context, {1, 3, 1}, {.differentiable = true});
  expect_right_derivatives([&] {
    kernel(context, "fill",
           [&] { parallel_for(3, [&](Int i) { grid(0, i, 0) = Eigen::Vector<Double, 2>(p[i], p[i + 3] * p[0]); }); })();
    DirectSolver<double> solver(context);
    EXPECT_TRUE(solver.compute(ring(0.3)).ok());
    const Array<Vector2d, 3> x = solver.solve(ring(-0.4) * grid);
    kernel(context, "weigh", [&] { parallel_for(3, [&](Int i) { loss += weighed(i, x(0, i, 0)); }); })();
  });
}

TEST_F(OperandGradients, AViewIsCopied) {
  const Array<double> x(context, 12, {.differentiable = true});
  const Array<double> tail = x.slice(Axis(0), 6, 12);
  expect_right_derivatives([&] {
    x.fill(0);
    const Array<double> two = p.slice(Axis(0), 1, 3);
    weigh(ring(0.3).block(0, 0, 6, 2) * two);
    weigh(Sparse::from_diagonal(context, two) * two);
    KrylovSolver<double> iterative(context);
    iterative.prepare(ring(0));
    EXPECT_TRUE(iterative.solve(tail, p.reshape<1>({6}), {.tolerance = 1e-13}).ok());
    DirectSolver<double> direct(context, {.fixed = {0, 3}});
    EXPECT_TRUE(direct.compute(ring(0.3)).ok());
    weigh(direct.solve(tail, two));
  });
  const Array<double> product = ring(0) * tail;
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(product.read(i), p.read(i), 1e-11);
}

TEST_F(OperandGradients, RectangularElementsOfBlocks) {
  const MatrixBuilder<Eigen::Matrix2d> blocks(context, 4, 3);
  expect_right_derivatives([&] {
    kernel(context, "elements", [&] {
      parallel_for(3, [&](Int e) {
        Eigen::Matrix<Double, 4, 2> element;
        for (int k = 0; k < 8; ++k) element(k) = sin(p[e + k % 4] * (k + 1));
        add_element(blocks, {e + 1, e}, {e / 2}, element);
      });
    })();
    weigh(blocks.build() * p);
  });
}

TEST_F(OperandGradients, SubmatricesDiagonalsAndPackedTriplets) {
  const Array<Eigen::Vector3d> triplets(context, 6, {.differentiable = true});
  expect_right_derivatives([&] {
    weigh(ring(0.3).submatrix(std::array{5, 0, 5, 1}, std::array{0, 5, 4, 0}) * pairs(2));
    weigh(Sparse::from_diagonal(context, pairs(3)) * p);
    kernel(context, "pack", [&] {
      for_each(p, [&](Int i) {
        triplets[i] = Eigen::Vector<Double, 3>(cast<double>(i % 2), cast<double>(i % 4), p[i] * p[2]);
      });
    })();
    weigh(Sparse::from_triplets(context, 2, 6, triplets) * p);
  });
}

TEST_F(OperandGradients, AFieldStandsForItsActiveCells) {
  Layout<2> layout;
  const auto cells = layout.root().hash().bitmasked(4);
  const auto u = cells.place<double>("u", {.differentiable = true});
  const auto numbers = cells.place<int>("numbers");
  const Tree<2> tree = layout.finalize(context);
  for (int k = 0; k < 6; ++k) u.write({7 - 3 * k, k % 2}, k * k);
  ASSERT_EQ(number_cells(numbers), 6);

  const Sparse a = ring(0.3);
  Eigen::VectorXd in_order(6);
  for (int k = 0; k < 6; ++k) in_order[numbers.read({7 - 3 * k, k % 2})] = k * k;
  const Eigen::VectorXd product = Eigen::MatrixXd(a.to_eigen()) * in_order;
  set_active_values(u, a * u);
  for (const auto& cell : tree.active_cells(cells)) EXPECT_NEAR(u.read(cell), product[numbers.read(cell)], 1e-12);
  EXPECT_TRUE(throws<UsageError>([&] { set_active_values(u, Array<double>(context, 5)); }, "5 values", "6 active"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)(Sparse::identity(context, 7) * u); }, "a vector of 6 numbers"));

  expect_right_derivatives([&] {
    DirectSolver<double> solver(context);
    EXPECT_TRUE(solver.compute(ring(0.3)).ok());
    set_active_values(u, p);
    set_active_values(u, solver.solve(u));
    weigh(ring(0.1).transpose_times(u));
  });
}

}  // namespace
}  // namespace lacuna::testing
