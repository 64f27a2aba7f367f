// What is particular to solving on a GPU. The reference is a CPU context.
#include "tests/solvers/support.hpp"
#include "tests/support/simulator.hpp"

namespace lacuna::testing {
namespace {

class SolvingOnAGpu : public ::testing::Test {
 protected:
  void SetUp() override { LACUNA_ONLY_ON(Device::cuda); }

  TestContext gpu;
  Context cpu;
  Random random{10};
};

/// Refinement would mend a factor that lost something on its way to the GPU.
TEST_F(SolvingOnAGpu, NeedsNoMoreRefinementThanOnTheCpu) {
  const std::vector<std::pair<Factorization, Triplets>> cases{{llt, laplacian(7, 7, 7)},
                                                              {ldlt, saddle_point(6, 6, 6)},
                                                              {ldlt, hollow_grid(random, 8, true)},
                                                              {lu, laplacian(7, 7, 7, 6, 2)},
                                                              {lu, hollow_grid(random, 8, false)}};
  for (const auto& [method, triplets] : cases) {
    const DirectOptions options{.method = method, .pivot_threshold = 0.5, .max_refinements = 0};
    Solver solver(gpu, options);
    Solver reference(cpu, options);
    const Sparse a = square(cpu, triplets);
    ASSERT_TRUE(is_ok(solver.compute(square(gpu, triplets))));
    ASSERT_TRUE(is_ok(reference.compute(a)));
    const Dense b = random_dense(random, a.rows(), 2);
    const Dense x = reference.solve(b);
    const Dense y = reference.solve_transposed(b);
    EXPECT_TRUE(same(solver.solve(b), x, 1e-11 * x.lpNorm<Eigen::Infinity>()));
    EXPECT_TRUE(same(solver.solve_transposed(b), y, 1e-11 * y.lpNorm<Eigen::Infinity>()));
  }
}

TEST_F(SolvingOnAGpu, RecoversFromASolutionThatOverflowed) {
  Solver solver(gpu, {lu});
  Dense a = Dense::Identity(1100, 1100);
  a.diagonal(1).setConstant(-2);
  ASSERT_TRUE(is_ok(solver.compute(sparse(gpu, a))));
  EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(Eigen::VectorXd::Ones(1100)); }));
  const Eigen::VectorXd first = Eigen::VectorXd::Unit(1100, 0);
  EXPECT_TRUE(same(solver.solve(first), first));
}

TEST_F(SolvingOnAGpu, KeepsArraysThereAndCopiesEachFactorOnce) {
  if (!on_simulator()) GTEST_SKIP() << "this needs the simulator";
  // So near to singular that the forward error is estimated too.
  Triplets triplets = floating_laplacian(random, 10, 10, 10);
  for (int i = 0; i < 1000; ++i) triplets.emplace_back(i, i, 1e-11);
  const Sparse a = square(gpu, triplets);
  const Array<double> b(gpu, std::vector(1000, 1.0));
  Solver solver(gpu, {llt});
  for (const double scale : {1, 2}) {
    const FactorReport report = solver.factorize(scale * a);
    ASSERT_TRUE(is_ok(report));
    EXPECT_GT(bytes_copied_by([&] { return solver.solve(b); }), 8 * a.nonzeros());
    Array<double> x;
    EXPECT_LT(bytes_copied_by([&] { x = solver.solve(b); }), 1000);
    EXPECT_NEAR(x.read(500) * scale, 1e11, 1e8);
  }

  DirectSolver<float> in_float(gpu, {lu});
  ASSERT_TRUE(is_ok(in_float.compute(square<float>(gpu, laplacian(10, 10, 10, 6, 1)))));
  const Array<float, 2> many(gpu, {1000, 2});
  many.fill(1);
  (void)in_float.solve_transposed(many);
  EXPECT_LT(bytes_copied_by([&] { return in_float.solve_transposed(many); }), 1000);
}

}  // namespace
}  // namespace lacuna::testing
