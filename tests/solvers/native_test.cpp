// What only the native back end promises, on matrices large enough to have wide fronts and many tasks.
#include <filesystem>
#include <numbers>

#include "tests/solvers/support.hpp"
#include "tests/support/device.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

TEST(Native, GivesTheSameBitsWithAnyNumberOfThreads) {
  const ManyThreads many;
  Random random(5);
  const std::vector<std::pair<Factorization, Triplets>> cases{{llt, laplacian(20, 20, 20)},
                                                              {ldlt, saddle_point(16, 16, 16)},
                                                              {ldlt, hollow_grid(random, 16, true)},
                                                              {lu, laplacian(18, 18, 18, 6, 2)},
                                                              {lu, hollow_grid(random, 16, false)}};
  for (const auto& [method, triplets] : cases) {
    Eigen::VectorXd first;
    double first_determinant = 0;
    for (const int threads : {1, 2, 7}) {
      TestContext context({.threads = threads});
      const Sparse a = square(context, triplets);
      const Eigen::VectorXd b = Eigen::VectorXd::LinSpaced(a.rows(), 1, 2);
      Solver solver(context, {method});
      const FactorReport report = solver.compute(a);
      ASSERT_TRUE(is_ok(report));
      const Eigen::VectorXd x = solver.solve(b);
      if (threads == 1) {
        EXPECT_LT(backward_error(a, x, b), 1e-14);
        EXPECT_LT(backward_error(a.transpose(), solver.solve_transposed(b), b), 1e-14);
        first = x;
        first_determinant = report.log_determinant;
      }
      EXPECT_TRUE(same(x, first));
      EXPECT_EQ(report.log_determinant, first_determinant);
    }
  }
}

TEST(Native, StartsNoThreadInAContextOfOne) {
  LACUNA_ONLY_ON(Device::cpu);
  if (!std::filesystem::exists("/proc/self/task")) GTEST_SKIP() << "Threads cannot be counted without /proc";
  const auto count_threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  const auto before = count_threads();
  TestContext context({.threads = 1});
  Solver solver(context, {llt});
  ASSERT_TRUE(is_ok(solver.compute(square(context, laplacian(20, 20, 20)))));
  EXPECT_GT(solver.solve(Dense::Ones(8000, 1))(0, 0), 0);
  EXPECT_EQ(count_threads(), before);
}

TEST(Native, CountsTheEigenvaluesBelowAShift) {
  constexpr int side = 14;
  TestContext context;
  for (const double diagonal : {5.1, 2.3, 0.017, -3.9}) {
    int negative = 0;
    double log_determinant = 0;
    for (int mode = 0; mode < side * side * side; ++mode) {
      double eigenvalue = diagonal;
      for (const int k : {mode % side, mode / side % side, mode / side / side}) {
        eigenvalue -= 2 * std::cos(std::numbers::pi * (k + 1) / (side + 1));
      }
      negative += static_cast<int>(eigenvalue < 0);
      log_determinant += std::log(std::abs(eigenvalue));
    }
    const Sparse a = square(context, laplacian(side, side, side, diagonal));
    for (const double threshold : {0.01, 0.5}) {
      const FactorReport report = Solver(context, {.method = ldlt, .pivot_threshold = threshold}).compute(a);
      EXPECT_EQ(report.inertia.negative, negative);
      EXPECT_EQ(report.inertia.positive, a.rows() - negative);
      EXPECT_NEAR(report.log_determinant, log_determinant, 1e-5);
    }
    EXPECT_EQ(Solver(context, {lu}).compute(a).determinant_sign, negative % 2 == 0 ? 1 : -1);
  }
}

TEST(Native, FindsTheInertiaOfASaddlePointInAnyOrder) {
  TestContext context;
  const Sparse a = square(context, saddle_point(9, 10, 10));
  std::vector<int> multipliers_first(1200);
  std::iota(multipliers_first.rbegin(), multipliers_first.rend(), 0);
  for (const DirectOptions& options : {DirectOptions{ldlt},
                                       {ldlt, Ordering::metis},
                                       {ldlt, Ordering::colamd},
                                       {ldlt, Ordering::given, multipliers_first}}) {
    Solver solver(context, options);
    const FactorReport report = solver.compute(a);
    EXPECT_EQ(report.inertia.positive, 900);
    EXPECT_EQ(report.inertia.negative, 300);
    EXPECT_TRUE(same(solver.solve(a * Dense::Ones(1200, 2)), Dense::Ones(1200, 2), 1e-12));
  }
}

TEST(Native, PivotsAfreshWhenTheValuesChange) {
  TestContext context;
  Random random(6);
  for (const Factorization method : {ldlt, lu}) {
    Solver solver(context, {method});
    solver.analyze(square(context, laplacian(10, 10, 10)));
    for (const Triplets& triplets : {hollow_grid(random, 10, method == ldlt), laplacian(10, 10, 10)}) {
      const Sparse a = square(context, triplets);
      EXPECT_TRUE(solver.factorize(a).reused_analysis);
      const Eigen::VectorXd b = random_dense(random, 1000, 1);
      EXPECT_LT(backward_error(a, solver.solve(b), b), 1e-14);
    }
  }
}

TEST(Native, RefinesAFloatFactorToDoubleAccuracy) {
  TestContext context;
  const Sparse a = square(context, laplacian(14, 14, 14, 6.1));
  const Eigen::VectorXd b = Eigen::VectorXd::LinSpaced(a.rows(), 1, 2);
  for (const Factorization method : methods) {
    Solver solver(context, {.method = method, .mixed_precision = true});
    EXPECT_LT(solver.analyze(a).mixed_precision_bytes, 0.6 * Solver(context, {method}).analyze(a).bytes);
    EXPECT_TRUE(solver.factorize(a).mixed_precision);
    EXPECT_LT(backward_error(a, solver.solve(b), b), 1e-14);

    const FactorReport report = solver.compute(sparse(context, Dense{{1, 1}, {1, 1 + 0x1p-40}}));
    EXPECT_FALSE(report.mixed_precision);
    EXPECT_TRUE(same(solver.solve(column({0, 0x1p-40})), column({-1, 1}), 1e-12));
  }
  Solver unrefined(context, {.mixed_precision = true, .max_refinements = 0});
  ASSERT_TRUE(is_ok(unrefined.compute(a)));
  EXPECT_TRUE(throws<NumericalError>([&] { return unrefined.solve(b); }, "backward error", "max_refinements"));
}

TEST(Native, TheMemoryThatIsPredictedCoversAFallbackToDouble) {
  Random random(9);
  Triplets barely_held = floating_laplacian(random, 14, 14, 14);
  barely_held.emplace_back(0, 0, 1e-6);
  TestContext context;
  const Sparse a = square(context, barely_held);
  Solver solver(context, {.method = llt, .mixed_precision = true});
  const AnalysisReport analysis = solver.analyze(a);
  const std::int64_t held = context.statistics().bytes_held;
  const FactorReport report = solver.factorize(a);
  ASSERT_TRUE(is_ok(report));
  EXPECT_FALSE(report.mixed_precision);
  EXPECT_LE(context.statistics().bytes_held - held, analysis.bytes);
  EXPECT_GE(analysis.bytes, 8 * report.stored_entries);
}

TEST(Native, NoticesThatALargeFloatMatrixIsSingular) {
  TestContext context;
  Random random(7);
  for (const int side : {250, 300}) {
    const auto a = square<float>(context, floating_laplacian(random, side, side, 1));
    for (const Factorization method : methods) EXPECT_FALSE(DirectSolver<float>(context, {method}).compute(a).ok());
  }
}

TEST(Native, RecoversWhereverMemoryRunsOut) {
  Random random(8);
  const Triplets triplets = hollow_grid(random, 10, true);
  int refusals = 0;
  bool solved = false;
  constexpr std::int64_t limit = 64 << 20;
  for (std::int64_t room = 200'000; !solved; room += room / 8) {
    TestContext context({.memory_limit = limit});
    {
      const Sparse a = square(context, triplets);
      const Array<std::uint8_t> ballast(context, limit - context.statistics().bytes_held - room);
      Solver solver(context, {ldlt, Ordering::colamd});
      try {
        solved = solver.compute(a).ok() && same(solver.solve(a * Dense::Ones(1000, 1)), Dense::Ones(1000, 1), 1e-7);
        ASSERT_TRUE(solved);
      } catch (const MemoryError&) {
        ++refusals;
        EXPECT_TRUE(is_ok(solver.compute(Sparse::identity(context, 2))));
      }
    }
    EXPECT_EQ(context.statistics().bytes_held, 0);
  }
  EXPECT_GT(refusals, 3);
}

}  // namespace
}  // namespace lacuna::testing
