#include <numbers>
#include <set>

#include "tests/solvers/factored/support.hpp"

namespace lacuna::testing {
namespace {

class EigenpairTest : public FactoredTest {
 protected:
  /// Of `laplacian` with these arguments, in rising order.
  static std::vector<double> grid_eigenvalues(int nx, int ny, int nz, double diagonal) {
    const auto wave = [](int k, int size) { return 2 * std::cos((k + 1) * std::numbers::pi / (size + 1)); };
    std::vector<double> values(nx * ny * nz);
    for (int k = 0; k < nx * ny * nz; ++k)
      values[k] = diagonal - wave(k % nx, nx) - wave(k / nx % ny, ny) - wave(k / nx / ny, nz);
    std::ranges::sort(values);
    return values;
  }

  Sparse diagonal(const VectorXd& entries) {
    Triplets triplets;
    for (int k = 0; k < entries.size(); ++k) triplets.emplace_back(k, k, entries[k]);
    return square(context, triplets);
  }

  /// Checks the residuals and the orthogonality, and returns the values.
  static VectorXd checked(const Sparse& k, const Sparse& m, const EigenpairOptions& options) {
    const Eigenpairs<double> pairs = eigenpairs(k, m, options);
    EXPECT_TRUE(pairs.ok()) << pairs.message;
    const Dense weighted = m * pairs.vectors;
    EXPECT_TRUE(same(pairs.vectors.transpose() * weighted, Dense::Identity(options.count, options.count), 1e-10));
    EXPECT_LE((k * pairs.vectors - weighted * pairs.values.asDiagonal()).norm(),
              1e-9 * k.norm(Norm::one) * pairs.vectors.norm());
    return pairs.values;
  }

  VectorXd checked(const Sparse& k, const EigenpairOptions& options) {
    return checked(k, Sparse::identity(context, k.rows()), options);
  }

  static VectorXd part(const std::vector<double>& values, int first, int count) {
    return Eigen::Map<const VectorXd>(&values[first], count);
  }
};

TEST_F(EigenpairTest, RepeatedEigenvaluesOfACubeAreAllFound) {
  const Sparse k = square(context, laplacian(7, 7, 7));
  for (const int count : {1, 3, 17, 40})
    EXPECT_TRUE(same(checked(k, {count}), part(grid_eigenvalues(7, 7, 7, 6), 0, count), 1e-12));
}

TEST_F(EigenpairTest, ASmallMatrixGivesItsWholeSpectrum) {
  for (const int size : {1, 2, 7, 30}) {
    EXPECT_TRUE(same(checked(square(context, laplacian(size, 1, 1, 2)), {size}),
                     part(grid_eigenvalues(size, 1, 1, 2), 0, size), 1e-13));
  }
  EXPECT_EQ(checked(Sparse::identity(context, 0), {0}).size(), 0);
}

TEST_F(EigenpairTest, TheLowestMayBeNegativeOrClustered) {
  for (const double diagonal : {-3.0, 1.9, 1000.0}) {
    EXPECT_TRUE(same(checked(square(context, laplacian(2000, 1, 1, diagonal)), {4}),
                     part(grid_eigenvalues(2000, 1, 1, diagonal), 0, 4), 1e-11));
  }
}

TEST_F(EigenpairTest, TheNearestMayLieOnTheTargetOrBeyondTheSpectrum) {
  const Sparse k = square(context, laplacian(101, 1, 1, 2));
  const std::vector<double> values = grid_eigenvalues(101, 1, 1, 2);
  EXPECT_TRUE(same(checked(k, {.count = 5, .nearest_to = 2}), part(values, 48, 5), 1e-12));
  EXPECT_TRUE(same(checked(k, {.count = 3, .nearest_to = values[20] + 1e-3}), part(values, 19, 3), 1e-12));
  EXPECT_TRUE(same(checked(k, {.count = 2, .nearest_to = 4.1}), part(values, 99, 2), 1e-12));
}

TEST_F(EigenpairTest, AFreeBodyHasSixZerosAndThenItsModes) {
  const Solid<3> solid(8, 2, 2);
  const Sparse k = solid.free_stiffness(context) * 2e11;
  const Sparse m = diagonal(noise(solid.size()).array() + 7800);
  const VectorXd values = checked(k, m, {10});
  ASSERT_EQ(values.size(), 10);
  EXPECT_LT(values.head(6).norm(), 1e-10 * values[6]);
  EXPECT_TRUE(same(checked(k + m * values[6], m, {10}).array() - values[6], values, 1e-9 * values[9]));
  EXPECT_LT(checked(k, m, {2}).norm(), 1e-10 * values[6]);
}

TEST_F(EigenpairTest, ALooseParticleMayLieBesideAFreeBody) {
  for (const int size : {2, 5, 40}) {
    const Sparse k = Sparse::from_triplets(context, size + 2, size + 2, free_path(size));
    for (const int count : {1, 2, 3}) EXPECT_LT(checked(k, {count}).norm(), 1e-12) << size << ' ' << count;
  }
}

TEST_F(EigenpairTest, TheInertiaFindsCopiesThatLanczosMisses) {
  Triplets triplets;
  for (int body = 0; body < 25; ++body) std::ranges::copy(free_path(12, 12 * body), std::back_inserter(triplets));
  const Sparse k = square(context, triplets) + Sparse::identity(context, 300);
  VectorXd expected = VectorXd::Constant(28, 3 - 2 * std::cos(std::numbers::pi / 12));
  expected.head(25).setOnes();
  EXPECT_TRUE(same(checked(k, {28}), expected, 1e-12));

  // Whenever the search is cut short, it says so.
  std::set<Status> statuses;
  for (int most = 1; !statuses.contains(Status::ok); most += 2) {
    const Eigenpairs<double> pairs = eigenpairs(k, {.count = 28, .max_iterations = most});
    statuses.insert(pairs.status);
    EXPECT_TRUE(!pairs.ok() || same(pairs.values, expected, 1e-12));
  }
  EXPECT_THAT(statuses, ::testing::UnorderedElementsAre(Status::ok, Status::not_converged, Status::missed_eigenvalue));
}

TEST_F(EigenpairTest, ANullSpaceMayBeLargerThanTheBasis) {
  const Dense thin = noise(150, 30);
  const Sparse k = sparse(context, thin * thin.transpose());
  EXPECT_LT(checked(k, {3}).norm(), 1e-12);
  EXPECT_LT(checked(k - Sparse::identity(context, 150) * 20, {.count = 3, .nearest_to = -20}).maxCoeff(), -20 + 1e-12);
}

TEST_F(EigenpairTest, AConsistentMassGivesTheKnownFrequenciesInAnyUnits) {
  const Sparse k = square(context, laplacian(200, 1, 1, 2));
  const Sparse m = Sparse::identity(context, 200) - k * (1.0 / 6);
  const VectorXd stiffness = part(grid_eigenvalues(200, 1, 1, 2), 0, 6);
  const VectorXd expected = stiffness.array() / (1 - stiffness.array() / 6);
  for (const double unit : {1e-70, 1.0, 1e70})
    EXPECT_TRUE(same(checked(k * unit, m * (1 / unit), {6}) / unit / unit, expected, 1e-14));
}

TEST_F(EigenpairTest, UnknownsWithoutMassAreCondensed) {
  // Two springs in a row are one of half the stiffness.
  const Sparse k = square(context, laplacian(41, 1, 1, 2));
  const Sparse m = diagonal(VectorXd::NullaryExpr(41, [](Eigen::Index i) { return static_cast<double>(i % 2); }));
  for (const int count : {4, 20})
    EXPECT_TRUE(same(checked(k, m, {count}), part(grid_eigenvalues(20, 1, 1, 2), 0, count) / 2, 1e-13));
  EXPECT_EQ(eigenpairs(k, m, {21}).status, Status::rank_deficient);
}

TEST_F(EigenpairTest, APenaltyActsAsASupport) {
  Triplets triplets = free_path(52);
  triplets.insert(triplets.end(), {{0, 0, 1e25}, {51, 51, 1e25}});
  EXPECT_TRUE(same(checked(square(context, triplets), {5}), part(grid_eigenvalues(50, 1, 1, 2), 0, 5), 1e-13));
}

TEST_F(EigenpairTest, FloatsAndMultiplesOfTheIdentityAreSolved) {
  const Eigenpairs<float> pairs = eigenpairs(square<float>(context, floating_laplacian(random, 5, 5, 5)), {2});
  ASSERT_TRUE(pairs.ok()) << pairs.message;
  EXPECT_TRUE(same(pairs.vectors.col(0).cast<double>(), VectorXd::Constant(125, std::pow(125, -0.5)), 1e-5));
  for (const double value : {0.0, 3.0})
    EXPECT_TRUE(same(checked(Sparse::identity(context, 100) * value, {20}), VectorXd::Constant(20, value), 1e-14));
}

TEST_F(EigenpairTest, BadInputIsNamed) {
  const Sparse k = square(context, laplacian(3, 1, 1));
  EXPECT_EQ(eigenpairs(k * NAN).status, Status::not_finite);
  EXPECT_EQ(eigenpairs(square(context, laplacian(3, 1, 1, 6, 1))).status, Status::not_symmetric);
  EXPECT_EQ(eigenpairs(k, -k).status, Status::not_positive_definite);
  EXPECT_EQ(eigenpairs(k, square(context, laplacian(3, 1, 1, 1))).status, Status::not_positive_definite);
  EXPECT_EQ(eigenpairs(diagonal(column({1, 0})), diagonal(column({1, 0}))).status, Status::singular);
  EXPECT_EQ(eigenpairs(diagonal(column({1, -1})), diagonal(column({1, 0}))).status, Status::not_positive_definite);
  EXPECT_EQ(eigenpairs(square(context, laplacian(30, 1, 1)), {.tolerance = 1e-30}).status, Status::stagnated);
  EXPECT_TRUE(throws<UsageError>([&] { (void)eigenpairs(k, {4}); }, "count is 4"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)eigenpairs(k, {.nearest_to = NAN}); }, "nearest_to"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)eigenpairs(k, Sparse::identity(context, 2)); }, "2 x 2"));
}

TEST_F(EigenpairTest, TheBitsDoNotDependOnTheThreads) {
  EXPECT_TRUE(is_the_same_on_any_threads(
      [](Context& own) { return eigenpairs(square(own, laplacian(100, 90, 1, 4)), {5}).vectors; }));
}

}  // namespace
}  // namespace lacuna::testing
