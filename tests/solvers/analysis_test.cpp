#include "tests/solvers/support.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

class Analysis : public ::testing::Test {
 protected:
  AnalysisReport analyze(const Triplets& triplets, const DirectOptions& options) {
    return Solver(context, options).analyze(square(context, triplets));
  }

  TestContext context;
};

TEST_F(Analysis, CountsTheFillOfAGivenOrder) {
  Random random(4);
  for (int trial = 0; trial < 20; ++trial) {
    const int size = 2 + below(random, 50);
    Triplets triplets = random_triplets(random, size, size, 2 * size);
    for (int i = 0; i < size; ++i) triplets.emplace_back(i, i, 100);
    std::vector<int> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);

    // Eliminating an unknown joins all of its neighbors.
    std::vector joined(size, std::vector<bool>(size));
    for (const auto& t : triplets) joined[t.row()][t.col()] = joined[t.col()][t.row()] = true;
    std::int64_t entries = 0;
    for (auto pivot = order.begin(); pivot != order.end(); ++pivot) {
      std::vector<int> neighbors;
      std::copy_if(pivot, order.end(), back_inserter(neighbors), [&](int other) { return joined[*pivot][other]; });
      entries += std::ssize(neighbors);
      for (const int i : neighbors) {
        for (const int j : neighbors) joined[i][j] = true;
      }
    }
    EXPECT_EQ(analyze(triplets, {llt, Ordering::given, order}).factor_entries, entries);
    EXPECT_EQ(analyze(triplets, {lu, Ordering::given, order}).factor_entries, 2 * entries - size);
  }
}

TEST_F(Analysis, EveryOrderingBeatsTheNaturalOneOnAGrid) {
  const Triplets grid = laplacian(60, 60, 1);
  const AnalysisReport natural = analyze(grid, {llt, Ordering::natural});
  for (const Ordering ordering : {Ordering::amd, Ordering::colamd, Ordering::metis}) {
    const AnalysisReport report = analyze(grid, {llt, ordering});
    EXPECT_EQ(report.ordering, ordering);
    EXPECT_LT(report.factor_entries, natural.factor_entries / 2);
    EXPECT_LT(report.flops, natural.flops);
  }
}

TEST_F(Analysis, ChoosesDissectionOnlyForLargeSolids) {
  EXPECT_EQ(analyze(laplacian(60, 60, 1), {llt}).ordering, Ordering::amd);
  EXPECT_EQ(analyze(laplacian(36, 36, 36), {llt}).ordering, Ordering::dissection);
}

TEST_F(Analysis, PredictsTheMemoryThatIsUsed) {
  for (const Factorization method : methods) {
    TestContext own({.threads = 2});
    const Sparse a = square(own, laplacian(22, 22, 22));
    Solver solver(own, {method});
    const AnalysisReport analysis = solver.analyze(a);
    const std::int64_t before = own.statistics().bytes_held;
    EXPECT_LT(before, analysis.bytes / 4);
    ASSERT_TRUE(is_ok(solver.factorize(a)));
    const std::int64_t used = own.statistics().peak_bytes_held - before;
    EXPECT_LT(used, 1.15 * analysis.bytes);
    EXPECT_GT(used, 0.6 * analysis.bytes);
  }
}

TEST_F(Analysis, LeavesTheHostsRandomNumbersAlone) {
  srandom(7);
  const long expected = ::random();
  srandom(7);
  analyze(laplacian(30, 30, 1), {llt, Ordering::metis});
  EXPECT_EQ(::random(), expected);
}

TEST_F(Analysis, RefusesBadOptions) {
  const auto refused = [&](const DirectOptions& options, const char* cause) {
    return throws<UsageError>([&] { analyze(laplacian(3, 1, 1), options); }, cause);
  };
  EXPECT_TRUE(refused({lu, Ordering::given, {0, 1}}, "lists 2 unknowns"));
  EXPECT_TRUE(refused({lu, Ordering::given, {0, 1, 1}}, "1 twice"));
  EXPECT_TRUE(refused({lu, Ordering::given, {0, 1, 3}}, "outside"));
  EXPECT_TRUE(refused({lu, Ordering::amd, {0, 1, 2}}, "Ordering::given"));
  EXPECT_TRUE(refused({.pivot_threshold = NAN}, "pivot_threshold"));
  EXPECT_TRUE(refused({.max_refinements = -1}, "max_refinements"));
  EXPECT_TRUE(refused({.backend = DirectBackend::eigen, .mixed_precision = true}, "native"));
#ifndef LACUNA_SUITESPARSE
  EXPECT_TRUE(refused({.backend = DirectBackend::suitesparse}, "LACUNA_SUITESPARSE"));
#endif
}

}  // namespace
}  // namespace lacuna::testing
