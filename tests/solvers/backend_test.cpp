// What every back end must get right.
#include <future>

#include "tests/solvers/support.hpp"
#include "tests/support/device_vector.hpp"

namespace lacuna::testing {
namespace {

class Solving : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(, Solving, ::testing::ValuesIn(backends()));

struct Reference {
  Dense x;
  double log_determinant = 0;
  int sign = 1;
};

/// Gauss-Jordan elimination with partial pivoting.
Reference solve_densely(const Dense& a, const Dense& b) {
  std::vector<std::vector<long double>> rows(a.rows());
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < a.cols() + b.cols(); ++j) rows[i].push_back(j < a.cols() ? a(i, j) : b(i, j - a.cols()));
  }
  Reference result{b};
  for (int k = 0; k < a.rows(); ++k) {
    const auto best =
        std::ranges::max_element(rows.begin() + k, rows.end(), {}, [&](auto& row) { return std::abs(row[k]); });
    if ((best != rows.begin() + k) != ((*best)[k] < 0)) result.sign = -result.sign;
    rows[k].swap(*best);
    const long double* pivot = rows[k].data();
    result.log_determinant += std::log(std::abs(pivot[k]));
    for (auto& other : rows) {
      long double* row = other.data();
      const long double factor = row == pivot ? 0 : row[k] / pivot[k];
      for (int j = k, end = factor == 0 ? 0 : static_cast<int>(other.size()); j < end; ++j) row[j] -= factor * pivot[j];
    }
  }
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < b.cols(); ++j) result.x(i, j) = rows[i][a.cols() + j] / rows[i][i];
  }
  return result;
}

/// A well-conditioned matrix that suits `method`. For LDLT and LU, much of its diagonal is zero.
Dense random_matrix(Random& random, Factorization method, int size) {
  Dense a = dense(size, size, random_triplets(random, size, size, (1 + below(random, 4)) * size)) / 7;
  if (method != lu) a += Dense(a.transpose());
  const Eigen::VectorXd sums = a.cwiseAbs().rowwise().sum();
  std::vector<int> partner(size);
  std::iota(partner.begin(), partner.end(), 0);
  for (int k = 0; method != llt && k < size; ++k) {
    const int other = below(random, size);
    if (method == lu || (partner[k] == k && partner[other] == other)) std::swap(partner[k], partner[other]);
  }
  for (int i = 0; i < size; ++i) {
    const int j = partner[i];
    a(i, j) = (method != llt && std::min(i, j) % 3 == 0 ? -1 : 1) * (1 + std::max(sums[i], sums[j]));
  }
  return a;
}

TEST_P(Solving, AgreesWithADenseSolveOnRandomMatrices) {
  constexpr std::array orderings{Ordering::automatic, Ordering::amd,        Ordering::colamd,   Ordering::metis,
                                 Ordering::natural,   Ordering::dissection, Ordering::automatic};
  for (int trial = 0; trial < 90; ++trial) {
    SCOPED_TRACE(trial);
    const Factorization method = methods.at(trial % 3);
    const int size = 1 + below(random, trial < 45 ? 12 : 130);
    const Dense a = random_matrix(random, method, size);
    const Dense b = random_dense(random, size, 1 + below(random, 11));
    const Reference reference = solve_densely(a, b);

    Solver solver = make(method, orderings.at(trial % 7));
    const FactorReport report = solver.compute(sparse(context, a));
    if (may_decline(method, report)) continue;
    ASSERT_TRUE(is_ok(report));
    EXPECT_TRUE(same(solver.solve(b), reference.x, 1e-11));
    EXPECT_TRUE(same(solver.solve_transposed(b), solve_densely(a.transpose(), b).x, 1e-11));
    EXPECT_NEAR(report.log_determinant, reference.log_determinant, 1e-8);
    EXPECT_EQ(report.determinant_sign, reference.sign);

    auto in_float = make<float>(method, orderings.at(trial % 7));
    ASSERT_TRUE(is_ok(in_float.compute(sparse<float>(context, a))));
    EXPECT_TRUE(same(in_float.solve(b.cast<float>()).cast<double>(), reference.x, 1e-4));
  }
}

TEST_P(Solving, LdltPivotsOrSaysThatItCannot) {
  for (const double corner : {1e-20, 0.0}) {
    Solver solver = make(ldlt);
    const FactorReport report = solver.compute(sparse(context, Dense{{corner, 1}, {1, corner}}));
    if (may_decline(ldlt, report)) continue;
    EXPECT_EQ(report.inertia.positive, 1);
    EXPECT_EQ(report.inertia.negative, 1);
    EXPECT_TRUE(same(solver.solve(column({1, 2})), column({2, 1}), 1e-15));
  }
}

TEST_P(Solving, SolvesWhateverTheUnits) {
  for (const Factorization method : methods) {
    SCOPED_TRACE(name_of(method));
    Eigen::VectorXd units(60);
    for (double& unit : units) unit = std::pow(10.0, 60 * uniform(random));
    Triplets triplets = laplacian(3, 4, 5, 6, method == lu ? 1 : 0);
    const Eigen::VectorXd b = dense(60, 60, triplets).rowwise().sum().cwiseProduct(units);
    for (auto& t : triplets) t = {t.row(), t.col(), t.value() * (units[t.row()] * units[t.col()])};
    Solver solver = make(method);
    ASSERT_TRUE(is_ok(solver.compute(square(context, triplets))));
    EXPECT_TRUE(same(solver.solve(b).cwiseProduct(units), Dense::Ones(60, 1), 1e-9));
  }
}

TEST_P(Solving, SolvesAMatrixWhoseConditionNumberIsNear1e12) {
  Triplets triplets = floating_laplacian(random, 5, 5, 4);
  for (int i = 0; i < 100; ++i) triplets.emplace_back(i, i, 1e-11);
  const Sparse a = square(context, triplets);
  const Eigen::VectorXd b = Eigen::VectorXd::Ones(100);
  for (const Factorization method : methods) {
    Solver solver = make(method);
    ASSERT_TRUE(is_ok(solver.compute(a)));
    EXPECT_TRUE(same(solver.solve(b), b * 1e11, 1e8));
  }
}

TEST_P(Solving, TakesEmptySystemsZerosArraysAndBlocks) {
  for (const Factorization method : methods) {
    for (const Ordering ordering : {Ordering::automatic, Ordering::colamd, Ordering::metis, Ordering::dissection}) {
      Solver solver = make(method, ordering);
      ASSERT_TRUE(is_ok(solver.compute(square(context, {}))));
      EXPECT_EQ(solver.solve(column({})).size(), 0);
    }
    Solver solver = make(method);
    ASSERT_TRUE(is_ok(solver.compute(sparse(context, Dense{{2, 1}, {1, 2}}).with_block_size(2))));
    EXPECT_TRUE(same(solver.solve(Dense{{0, 3}, {0, 3}}), Dense{{0, 1}, {0, 1}}, 1e-15));
    const Array<Eigen::Vector2d> pairs(context, std::vector{Eigen::Vector2d(4, 5)});
    EXPECT_TRUE(same(solver.solve(pairs).read(0), column({1, 2}), 1e-15));
    const Array<double, 2> many(context, {2, 3});
    many.write({0, 2}, 3);
    EXPECT_NEAR(solver.solve_transposed(many).read({1, 2}), -1, 1e-15);
  }
}

TEST_P(Solving, ReusesAnAnalysisOnlyIfThePatternFits) {
  for (const Factorization method : methods) {
    Solver solver = make(method);
    const auto reuses = [&](const Dense& a) {
      const FactorReport report = solver.factorize(sparse(context, a));
      EXPECT_TRUE(same(solver.solve(a.rowwise().sum()), Dense::Ones(a.rows(), 1), 1e-14));
      return report.reused_analysis;
    };
    EXPECT_FALSE(reuses(Dense{{2, 1, 0}, {1, 2, 0}, {0, 0, 2}}));
    EXPECT_TRUE(reuses(Dense{{5, 2, 0}, {2, 3, 0}, {0, 0, 1}}));
    EXPECT_TRUE(reuses(Dense{{5, 0, 0}, {0, 3, 0}, {0, 0, 1}}));
    EXPECT_FALSE(reuses(Dense{{2, 0, 1}, {0, 2, 0}, {1, 0, 2}}));
    EXPECT_FALSE(reuses(Dense{{2, 1}, {1, 2}}));
  }
}

TEST_P(Solving, KeepsTheMatrixAsItWasFactorized) {
  const DeviceVector<double> values(context, {2});
  const DeviceVector<int> offsets(context, {0, 1});
  const DeviceVector<int> indices(context, {0});
  Solver solver = make(lu);
  ASSERT_TRUE(is_ok(solver.compute(Sparse::borrow(context, 1, 1, offsets.span(), indices.span(), values.span()))));
  values.write(0, 100);
  EXPECT_EQ(solver.solve(column({6}))[0], 3);
  Sparse a = Sparse::identity(context, 1);
  ASSERT_TRUE(is_ok(solver.compute(a)));
  a.set_coeff(0, 0, 100);
  a.refill(Triplets{{0, 0, 50}});
  EXPECT_EQ(solver.solve(column({6}))[0], 6);
}

TEST_P(Solving, SolvesFromSeveralThreadsAtOnce) {
  const Sparse a = square(context, laplacian(12, 12, 12));
  for (const Factorization method : methods) {
    Solver solver = make(method);
    ASSERT_TRUE(is_ok(solver.compute(a)));
    std::vector<std::future<void>> threads;
    threads.reserve(4);
    for (int k = 0; k < 4; ++k) {
      const Dense x = random_dense(random, a.rows(), 3);
      threads.push_back(std::async(std::launch::async, [&, x] { EXPECT_TRUE(same(solver.solve(a * x), x, 1e-12)); }));
    }
    for (std::future<void>& thread : threads) thread.get();
  }
}

}  // namespace
}  // namespace lacuna::testing
