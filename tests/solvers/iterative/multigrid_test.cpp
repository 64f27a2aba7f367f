#include "tests/solvers/iterative/support.hpp"
#include "tests/support/solids.hpp"

namespace lacuna::testing {
namespace {

class AlgebraicMultigridTest : public KrylovTest {
 protected:
  /// So that a small problem has several levels.
  static AlgebraicMultigrid deep(AlgebraicMultigrid options = {}) {
    options.coarsest_size = 100;
    return options;
  }

  int iterations_for(const Sparse& a, const VectorXd& b, const AlgebraicMultigrid& options, KrylovMethod method = cg) {
    const IterationReport report = solve({method}, a, b, deep(options));
    EXPECT_TRUE(is_ok(report));
    EXPECT_LE(report.ok() ? relative_residual(a, x, b) : 1, 1.01e-8);
    return report.iterations;
  }

  template <int Unknowns>
  int iterations_for(const Solid<Unknowns>& solid, const Material& material) {
    const Sparse a = solid.stiffness(context, material);
    return iterations_for(a, a * random_vector(a.rows()) + 1e-3 * solid.weight(a), solid.multigrid());
  }
};

TEST_F(AlgebraicMultigridTest, IterationsDoNotGrowWithTheSize) {
  LACUNA_ONLY_ON(Device::cpu);
  for (const int side : {10, 40, 160}) {
    const Sparse a = square(context, laplacian(side, side, 1, 4));
    EXPECT_LE(iterations_for(a, VectorXd::Ones(a.rows()), {}), 13) << side;
  }
  for (const int side : {4, 12}) EXPECT_LE(iterations_for(Solid<3>(2 * side, side, side), homogeneous), 15) << side;
}

TEST_F(AlgebraicMultigridTest, AContrastOfAMillionCostsFewIterations) {
  LACUNA_ONLY_ON(Device::cpu);
  for (const auto material : {lattice, inclusions, graded}) {
    EXPECT_LE(iterations_for(Solid<3>(16, 9, 9), material), 30);
    EXPECT_LE(iterations_for(Solid<1>(23, 16, 16), material), 16);
  }
}

TEST_F(AlgebraicMultigridTest, RigidBodyModesServeABeamInAnyBlocksAndAnywhere) {
  const Solid<3> beam(30, 2, 2);
  const Sparse a = beam.stiffness(context);
  const VectorXd b = beam.weight(a);
  const int with_modes = iterations_for(a, b, beam.multigrid());
  EXPECT_LT(2 * with_modes, iterations_for(a, b, {}));
  EXPECT_LE(iterations_for(a.with_block_size(1), b, beam.multigrid()), with_modes + 1);
  std::vector<Eigen::Vector3f> far;
  for (const Eigen::Vector3d& point : beam.points()) far.emplace_back(point.cast<float>().array() + 1e6F);
  EXPECT_LE(iterations_for(a, b, {rigid_body_modes(Array<Eigen::Vector3f>(context, far))}), with_modes + 1);
}

TEST_F(AlgebraicMultigridTest, RigidBodyModesStrainNothing) {
  const Solid<3> solid(2, 3, 1);
  const NearNullSpace modes = rigid_body_modes(solid.points());
  ASSERT_EQ(modes.count(), 6);
  const Eigen::Map<const Dense> vectors(modes.numbers().data(), solid.size(), 6);
  EXPECT_LT((solid.free_stiffness(context) * vectors).norm(), 1e-13);

  // In the plane, a node of a frame turns by the angle at which its position does.
  const NearNullSpace frame = rigid_body_modes(std::vector<Eigen::Vector2d>{{0, 0}, {4, 0}}, 3);
  EXPECT_THAT(std::vector(frame.numbers().begin() + 12, frame.numbers().end()),
              ::testing::ElementsAre(0, -1, 0.5, 0, 1, 0.5));
}

TEST_F(AlgebraicMultigridTest, AnyNumberOfVectorsServesEvenIfTheyRepeat) {
  const Sparse a = square(context, laplacian(20, 20, 1, 4));
  Dense vectors = Dense::Zero(400, 5);
  for (int k = 0; k < 400; ++k) vectors.row(k) << 1, k - k % 20, k % 20, 2, 0;
  EXPECT_LE(iterations_for(a, VectorXd::Ones(400), {NearNullSpace(vectors)}), 12);
}

TEST_F(AlgebraicMultigridTest, UnitsAndPenaltiesCostNoIterations) {
  Triplets triplets = laplacian(24, 24, 1, 4);
  for (int k = 0; k < 576; k += 37) triplets.emplace_back(k, k, 1e20);
  EXPECT_LE(iterations_for(square(context, triplets), VectorXd::Ones(576), {}), 13);
  for (const double unit : {1e-100, 1e100}) {
    EXPECT_LE(iterations_for(square(context, laplacian(24, 24, 1, 4)) * unit, VectorXd::Ones(576), {}), 13);
  }
}

TEST_F(AlgebraicMultigridTest, MatricesThatCannotBeCoarsenedAreSolved) {
  EXPECT_LE(iterations_for(Sparse::identity(context, 500), random_vector(500), {}), 1);
  EXPECT_LE(iterations_for(square(context, laplacian(8, 8, 8, 1000)), random_vector(512), {}), 4);
  EXPECT_LE(iterations_for(square(context, laplacian(3, 2, 1)), random_vector(6), {}), 1);
  EXPECT_TRUE(is_ok(solve({}, Sparse::identity(context, 0), VectorXd(), multigrid)));
}

TEST_F(AlgebraicMultigridTest, AHubLeavesTheCoarseLevelSparse) {
  Triplets triplets = laplacian(50, 50, 1, 5);
  triplets.emplace_back(2500, 2500, 2501);
  for (int k = 0; k < 2500; ++k) triplets.insert(triplets.end(), {{k, 2500, -1}, {2500, k, -1}});
  const Sparse a = square(context, triplets);
  EXPECT_LT(PreparedPreconditioner(a, deep()).levels().at(1).nonzeros, a.nonzeros());
  EXPECT_LE(iterations_for(a, random_vector(2501), {}), 12);
}

TEST_F(AlgebraicMultigridTest, AFloatingBodyIsSolvedWithItsNullSpaceDeclared) {
  const Sparse a = square(context, floating_laplacian(random, 8, 8, 8));
  const VectorXd b = a * random_vector(512);
  const IterationReport report = solve({.constant_null_space = true}, a, b, deep());
  ASSERT_TRUE(is_ok(report));
  EXPECT_LE(report.iterations, 12);
  EXPECT_LT(relative_residual(a, x, b), 1e-8);
}

TEST_F(AlgebraicMultigridTest, AnUnsymmetricMatrixGetsTheMultigridOfItsSymmetricPart) {
  const Sparse a = square(context, laplacian(20, 20, 1, 4.1, 0.1));
  for (const KrylovMethod method : {bicgstab, gmres}) EXPECT_LE(iterations_for(a, VectorXd::Ones(400), {}, method), 16);
  EXPECT_EQ(solve({cg}, a, VectorXd::Ones(400), multigrid).status, Status::not_symmetric);
}

TEST_F(AlgebraicMultigridTest, AMatrixOfFloatsIsSolved) {
  const SparseMatrix<float> a = square<float>(context, laplacian(30, 30, 1, 4));
  KrylovSolver<float> solver(context);
  solver.prepare(a, deep());
  Eigen::VectorXf solution;
  const Eigen::VectorXf b = Eigen::VectorXf::Ones(900);
  ASSERT_TRUE(is_ok(solver.solve(solution, b, {.tolerance = 1e-4, .max_iterations = 8})));
  EXPECT_LT(relative_residual(a, solution, b), 1.1e-4);
}

TEST_F(AlgebraicMultigridTest, StagnationIsNamed) {
  // The smooth errors of this chain are as far as can be from the vector that multigrid is told of.
  const Sparse a = square(context, laplacian(3000, 1, 1, 2));
  const VectorXd wrong = VectorXd::NullaryExpr(3000, [](Eigen::Index k) { return k % 2 == 0 ? 1.0 : -1.0; });
  const IterationReport report =
      solve({}, a, VectorXd::Ones(3000),
            AlgebraicMultigrid{.near_null_space = NearNullSpace(wrong), .coarsest_size = 100, .patience = 20});
  EXPECT_EQ(report.status, Status::stagnated);
  EXPECT_THAT(report.message, ::testing::HasSubstr("multigrid has stagnated"));
  EXPECT_LT(report.iterations, 50);
}

TEST_F(AlgebraicMultigridTest, AnIndefiniteMatrixIsRefused) {
  for (const double diagonal : {-4.0, 3.9}) {
    const Sparse a = square(context, laplacian(20, 20, 1, diagonal));
    EXPECT_EQ(solve({minres}, a, VectorXd::Ones(400), deep()).status, Status::not_positive_definite);
    EXPECT_TRUE(throws<NumericalError>([&] { PreparedPreconditioner(a, deep()); }, "not positive definite"));
  }
}

TEST_F(AlgebraicMultigridTest, BadSettingsAreRefused) {
  const Sparse a = Sparse::identity(context, 6);
  const auto refuses = [&](const AlgebraicMultigrid& options, const char* phrase) {
    return throws<UsageError>([&] { KrylovSolver<double>(context).prepare(a, options); }, phrase);
  };
  EXPECT_TRUE(refuses({.strength_threshold = NAN}, "strength_threshold"));
  EXPECT_TRUE(refuses({.smoothing_steps = 0}, "smoothing_steps"));
  EXPECT_TRUE(refuses({.coarsest_size = 0}, "coarsest_size"));
  EXPECT_TRUE(refuses({.patience = 0}, "patience"));
  EXPECT_TRUE(refuses({NearNullSpace(Dense::Ones(5, 1))}, "5 numbers"));
  EXPECT_TRUE(throws<UsageError>([] { NearNullSpace(Dense::Ones(6, 13)); }, "12"));
  EXPECT_TRUE(throws<UsageError>([] { NearNullSpace(Dense::Ones(6, 1), 4); }, "blocks of size 4"));
  EXPECT_TRUE(throws<UsageError>([] { (void)rigid_body_modes(std::vector{Eigen::Vector2d(0, NAN)}); }, "point 0"));
}

TEST_F(AlgebraicMultigridTest, TheBitsDoNotDependOnTheThreads) {
  LACUNA_ONLY_ON(Device::cpu);
  const Solid<3> solid(16, 9, 9);
  const auto cycle_with = [&](int threads) {
    Context own({.threads = threads});
    const Sparse a = solid.stiffness(own, graded);
    return VectorXd(PreparedPreconditioner(a, deep(solid.multigrid())).apply(solid.weight(a)));
  };
  EXPECT_TRUE(same(cycle_with(1), cycle_with(4)));
}

using PreparedPreconditioners = AlgebraicMultigridTest;

TEST_F(PreparedPreconditioners, OneAppliesByItself) {
  const Sparse a = square(context, {{0, 0, 2}, {1, 1, 4}, {0, 1, 1}, {1, 0, 1}});
  EXPECT_TRUE(same(PreparedPreconditioner(a, jacobi).apply(column({1, 1})), column({0.5, 0.25})));
  EXPECT_TRUE(same(PreparedPreconditioner(a, none).apply(column({1, 3})), column({1, 3})));
  const Array<double> b(context, std::vector{3.0, 5.0});
  EXPECT_THAT(PreparedPreconditioner(a, incomplete_cholesky).apply(b).to_vector(),
              ::testing::Each(::testing::DoubleNear(1, 1e-15)));
  EXPECT_TRUE(throws<UsageError>([&] { (void)PreparedPreconditioner(a, jacobi).apply(column({1})); }, "2 rows"));
}

TEST_F(PreparedPreconditioners, ACycleIsSymmetricAndPositive) {
  const Solid<3> solid(6, 3, 3);
  const PreparedPreconditioner cycle(solid.stiffness(context, lattice), deep(solid.multigrid()));
  EXPECT_GE(cycle.levels().size(), 2);
  const VectorXd u = random_vector(solid.size());
  const VectorXd v = random_vector(solid.size());
  EXPECT_NEAR(u.dot(cycle.apply(v)), v.dot(cycle.apply(u)), 1e-6 * u.dot(cycle.apply(u)));
}

TEST_F(PreparedPreconditioners, OneServesALaterMatrixAndAFunction) {
  const PreparedPreconditioner prepared(square(context, laplacian(20, 20, 1, 4)), deep());
  const Sparse later = square(context, laplacian(20, 20, 1, 4.01));
  const VectorXd b = random_vector(400);
  EXPECT_TRUE(is_ok(solve({}, later, b, prepared, {.max_iterations = 12})));
  const auto product = [&](const Array<double>& in, const Array<double>& out) { out.assign(later * in); };
  EXPECT_TRUE(is_ok(solve({}, product, b, prepared, {.max_iterations = 12})));
  EXPECT_LT(relative_residual(later, x, b), 1e-8);
  EXPECT_TRUE(throws<UsageError>([&] { (void)solve({}, Sparse::identity(context, 3), b, prepared); }, "400 rows"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)solve({}, product, b, deep()); }, "PreparedPreconditioner"));
}

}  // namespace
}  // namespace lacuna::testing
