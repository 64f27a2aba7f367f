// Lacuna's own nested dissection, and how Ordering::automatic revises an order.
#include <atomic>
#include <csignal>
#include <thread>

#include "tests/solvers/support.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

void tie(Triplets& triplets, int a, int b) {
  triplets.insert(triplets.end(), {{a, a, 1}, {b, b, 1}, {a, b, -1}, {b, a, -1}});
}

/// A box whose cells are numbered at random, with some of its diagonals tied too.
Triplets irregular_mesh(Random& random, int nx, int ny, int nz) {
  const int size = nx * ny * nz;
  Triplets triplets = laplacian(nx, ny, nz);
  for (const auto& t : laplacian(nx, ny, nz)) {
    if (t.col() > t.row() + 1 && (t.col() + 1) % (nz > 1 ? nz : ny) != 0 && below(random, 2) == 0) {
      tie(triplets, t.row(), t.col() + 1);
    }
  }
  std::vector<int> names(size);
  std::iota(names.begin(), names.end(), 0);
  std::ranges::shuffle(names, random);
  for (auto& t : triplets) t = {names[t.row()], names[t.col()], t.value()};
  return triplets;
}

class Dissection : public ::testing::Test {
 protected:
  void SetUp() override { LACUNA_ONLY_ON(Device::cpu); }

  std::int64_t fill(const Triplets& triplets, Ordering ordering) {
    return Solver(context, {llt, ordering}).analyze(square(context, triplets)).factor_entries;
  }

  static void expect_solves(const Solver& solver, const Sparse& a) {
    EXPECT_TRUE(same(solver.solve(a * Dense::Ones(a.rows(), 1)), Dense::Ones(a.rows(), 1), 1e-9));
  }

  TestContext context;
  Random random{12};
};

TEST_F(Dissection, FillsAboutAsLittleAsMetis) {
  for (const Triplets& mesh : {laplacian(120, 120, 1), laplacian(22, 22, 22), irregular_mesh(random, 100, 100, 1),
                               irregular_mesh(random, 20, 20, 20)}) {
    EXPECT_LT(fill(mesh, Ordering::dissection), 1.08 * fill(mesh, Ordering::metis));
  }
}

TEST_F(Dissection, OrdersGraphsThatAreNoMeshes) {
  constexpr int size = 1500;
  Triplets loose;
  for (int i = 0; i < size; ++i) loose.emplace_back(i, i, 1);
  Triplets star = loose;
  Triplets pairs = loose;
  Triplets tree = loose;
  Triplets tangle = loose;
  for (int i = 1; i < size; ++i) {
    tie(star, 0, i);
    if (i % 2 == 1) tie(pairs, i - 1, i);
    tie(tree, below(random, i), i);
    for (int k = 0; k < 3; ++k) tie(tangle, below(random, i), i);
  }
  Triplets nearly_full;
  for (int i = 0; i < 450; ++i) {
    nearly_full.emplace_back(i, i, 1);
    for (int j = 0; j < i - 1; ++j) tie(nearly_full, i, j);
  }
  for (const Triplets& graph : {loose, star, pairs, tree, tangle, nearly_full}) {
    EXPECT_LT(fill(graph, Ordering::dissection), 1.5 * fill(graph, Ordering::amd));
    const Sparse a = square(context, graph);
    Solver solver(context, {llt, Ordering::dissection});
    ASSERT_TRUE(is_ok(solver.compute(a)));
    expect_solves(solver, a);
  }
}

TEST_F(Dissection, DoesNotDependOnTheThreads) {
  const ManyThreads many;
  const Triplets mesh = irregular_mesh(random, 130, 130, 1);
  std::vector<Eigen::VectorXd> solutions;
  for (const int threads : {1, 2, 7}) {
    TestContext own({.threads = threads});
    Solver solver(own, {llt, Ordering::dissection});
    ASSERT_TRUE(is_ok(solver.compute(square(own, mesh))));
    solutions.push_back(solver.solve(Eigen::VectorXd::LinSpaced(130 * 130, 1, 2)));
    EXPECT_TRUE(same(solutions.back(), solutions.front()));
  }
}

volatile std::sig_atomic_t terminations = 0;
void count_termination(int /*signal*/) { terminations = terminations + 1; }

TEST_F(Dissection, ADefaultAnalysisLeavesTheHostItsSignalsAndRandomNumbers) {
  const Sparse a = square(context, laplacian(36, 36, 36));
  const auto before = std::signal(SIGTERM, count_termination);
  terminations = 0;
  srandom(7);
  std::vector<long> drawn;
  std::atomic<bool> done = false;
  std::thread worker([&] {
    EXPECT_EQ(Solver(context, {llt}).analyze(a).ordering, Ordering::dissection);
    done = true;
  });
  do {
    std::raise(SIGTERM);
    drawn.push_back(::random());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } while (!done);
  worker.join();
  std::signal(SIGTERM, before);
  EXPECT_EQ(terminations, std::ssize(drawn));
  srandom(7);
  for (const long number : drawn) ASSERT_EQ(::random(), number);
}

TEST_F(Dissection, TakesOverOnceRefactorizationsHaveRepaidIt) {
  const Sparse a = square(context, laplacian(20, 20, 20));
  Solver solver(context, {llt});
  Solver fixed(context, {llt, Ordering::amd});
  ASSERT_EQ(solver.analyze(a).ordering, Ordering::amd);
  const std::int64_t first = fixed.compute(a).stored_entries;
  int analyses = 0;
  FactorReport report;
  for (int step = 0; step < 24; ++step) {
    report = solver.factorize(a);
    analyses += static_cast<int>(!report.reused_analysis);
    EXPECT_TRUE(step > 3 || report.stored_entries == first);
    EXPECT_TRUE(fixed.factorize(a).reused_analysis);
  }
  EXPECT_EQ(analyses, 1);
  EXPECT_LT(report.stored_entries, 0.9 * first);
  expect_solves(solver, a);
}

TEST_F(Dissection, AContactMovesAFewUnknownsAndLeavesTheRestOfTheOrder) {
  Triplets triplets = laplacian(20, 20, 20);
  Solver solver(context, {llt});
  ASSERT_TRUE(is_ok(solver.compute(square(context, triplets))));
  std::vector<std::int64_t> stored;
  for (int step = 0; step < 4; ++step) {
    tie(triplets, 50 * step, 7999 - 50 * step);
    const Sparse a = square(context, triplets);
    const FactorReport report = solver.factorize(a);
    EXPECT_FALSE(report.reused_analysis);
    expect_solves(solver, a);
    stored.push_back(report.stored_entries);
  }
  EXPECT_LT(stored.front(), 0.9 * fill(triplets, Ordering::amd));
  EXPECT_TRUE(std::ranges::is_sorted(stored));
  EXPECT_LT(stored.back(), 1.02 * stored.front());
}

TEST_F(Dissection, AnOrderThatIsUpdatedForContactsStaysNearlyAsGoodAsAFreshOne) {
  // Two sheets, with no edge between them at first.
  constexpr int size = 50 * 50;
  Triplets sheets = laplacian(50, 50, 1);
  for (const auto& t : laplacian(50, 50, 1)) sheets.emplace_back(size + t.row(), size + t.col(), t.value());
  for (const Factorization method : methods) {
    Solver solver(context, {method});
    ASSERT_TRUE(is_ok(solver.compute(square(context, sheets))));
    for (const int contacts : {1, 5, 20, 20, 20, 60, 2000, 3}) {
      Triplets triplets = sheets;
      for (int k = 0; k < contacts; ++k) {
        const int cell = below(random, size);
        tie(triplets, cell, size + cell);
      }
      const Sparse a = square(context, triplets);
      const FactorReport report = solver.factorize(a);
      ASSERT_TRUE(is_ok(report));
      expect_solves(solver, a);
      const FactorReport fresh = Solver(context, {method}).compute(a);
      EXPECT_NEAR(report.log_determinant, fresh.log_determinant, 1e-7);
      EXPECT_LT(report.stored_entries, 1.8 * fresh.stored_entries) << contacts;
    }
  }
}

}  // namespace
}  // namespace lacuna::testing
