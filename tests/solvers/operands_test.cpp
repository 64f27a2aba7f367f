// Arrays of every form as the operands of products and solves.
#include <Eigen/QR>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector3d;

class Operands : public ::testing::Test {
 protected:
  /// An array with the numbers of `rows`, row after row.
  template <class E, int Axes>
  Array<E, Axes> array_of(const Extents<Axes>& extents, const Dense& rows) {
    const Array<E, Axes> array(context, extents);
    const Dense flat = rows.transpose();
    detail::Internals::of(array).write_all(flat.data(), array.size());
    return array;
  }

  template <class E, int Axes>
  static Dense rows_of(const Array<E, Axes>& array, int columns) {
    constexpr int numbers = std::same_as<E, double> ? 1 : sizeof(E) / 8;
    Dense flat(columns, array.size() * numbers / columns);
    detail::Internals::of(array).read_all(flat.data(), array.size());
    return flat.transpose();
  }

  TestContext context;
  Random random{3};
  Sparse square = Sparse::from_triplets(context, 24, 24, laplacian(2, 3, 4));
  Dense dense = square.to_eigen();
};

TEST_F(Operands, AnArrayWithAnElementForEachColumnHoldsAVectorInEachComponent) {
  const Sparse a = Sparse::from_triplets(context, 7, 24, random_triplets(random, 7, 24, 60));
  const Dense x = random_dense(random, 24, 3);
  const Array<Vector3d> y = a * array_of<Vector3d, 1>(24, x);
  EXPECT_EQ(rows_of(y, 3), Dense(a.to_eigen()) * x);
  EXPECT_EQ(rows_of(a.transpose_times(y), 3), Dense(a.to_eigen()).transpose() * rows_of(y, 3));
  EXPECT_EQ(rows_of(square * array_of<Vector3d, 3>({2, 3, 4}, x), 3), dense * x);
}

TEST_F(Operands, AnArrayWithANumberForEachColumnIsOneVectorWhateverItsAxes) {
  const Dense x = random_dense(random, 24, 1);
  const Array<Vector3d, 3> y = square * array_of<Vector3d, 3>({2, 1, 4}, x);
  EXPECT_EQ(y.size(2), 4);
  EXPECT_EQ(rows_of(y, 1), dense * x);
  EXPECT_EQ(rows_of(square * array_of<double, 3>({2, 3, 4}, x), 1), dense * x);
  EXPECT_EQ(rows_of(square * array_of<double, 2>({6, 4}, x), 1), dense * x);
}

TEST_F(Operands, DirectSolvesTakeTheSameForms) {
  DirectSolver<double> solver(context, {.method = Factorization::llt});
  ASSERT_TRUE(solver.compute(square).ok());
  const Dense b = random_dense(random, 24, 3);
  EXPECT_TRUE((dense * rows_of(solver.solve(array_of<Vector3d, 2>({6, 4}, b)), 3)).isApprox(b, 1e-13));
  EXPECT_TRUE((dense * rows_of(solver.solve(array_of<Vector3d, 2>({2, 4}, b.col(0))), 1)).isApprox(b.col(0), 1e-13));

  const Sparse tall = square.block(0, 0, 24, 10);
  const Dense fit = dense.leftCols(10).householderQr().solve(b);
  EXPECT_TRUE(rows_of(least_squares(tall, array_of<Vector3d, 1>(24, b)), 3).isApprox(fit, 1e-12));
}

TEST_F(Operands, AKrylovSolverTakesComponentsUnderEveryPreconditioner) {
  const Dense b = random_dense(random, 24, 3);
  DirectSolver<double> factor(context);
  ASSERT_TRUE(factor.compute(square + Sparse::identity(context, 24)).ok());
  const auto expect_solved = [&](const auto& a, const auto& preconditioner) {
    KrylovSolver<Array<Vector3d>> solver(context);
    solver.prepare(a, preconditioner);
    const Array<Vector3d> x(context, 24);
    EXPECT_TRUE(solver.solve(x, array_of<Vector3d, 1>(24, b), {.tolerance = 1e-12}).ok());
    EXPECT_TRUE((dense * rows_of(x, 3)).isApprox(b, 1e-11));
  };
  const auto product = [&](const Array<Vector3d>& in, const Array<Vector3d>& out) { out.assign(square * in); };
  using enum Preconditioner;
  for (const Preconditioner kind : {none, jacobi, incomplete_cholesky, multigrid}) expect_solved(square, kind);
  expect_solved(square, factor);
  expect_solved(square, product);
  expect_solved(product, factor);
  expect_solved(product, PreparedPreconditioner<double>(square, jacobi));
}

TEST_F(Operands, AShapeThatFitsNoReadingIsRefused) {
  EXPECT_TRUE(throws<UsageError>([&] { (void)(square * Array<Vector3d>(context, 9)); }, "a vector of 27 numbers"));
  const Sparse wide = square.block(0, 0, 6, 24);
  const Array<Vector3d, 2> grid(context, {2, 4});
  EXPECT_TRUE(throws<UsageError>([&] { (void)(wide * grid); }, "a result of 6 numbers", "reshape"));
}

}  // namespace
}  // namespace lacuna::testing
