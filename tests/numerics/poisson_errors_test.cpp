// What solve_poisson says when it has no answer, and what a PoissonSolver remembers.
#include <cmath>

#include "tests/numerics/poisson_model.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

class PoissonInput : public ::testing::Test {
 protected:
  using Fields = PoissonFields<double, 2>;

  TestContext context;
  Box<2> box{{0, 0}, {12, 10}};
  PoissonModel<2> model = filled(box);
};

TEST_F(PoissonInput, NoCellsAndAZeroSourceAreLegal) {
  EXPECT_TRUE(Fields(context, {}).solve().ok());

  const Fields fields(context, model);
  fields.source.fill(0);
  fields.pressure.fill(3);
  const IterationReport report = fields.solve({.warm_start = true});
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(report.iterations, 0);
  EXPECT_EQ(report.relative_residual, 0);
  EXPECT_TRUE(fields.read(cells_in(box)).isZero(0));
}

TEST_F(PoissonInput, AWarmStartFromTheAnswerTakesNoIteration) {
  const Fields fields(context, model);
  ASSERT_GT(fields.solve().iterations, 0);
  const IterationReport again = fields.solve({.warm_start = true});
  EXPECT_TRUE(again.ok());
  EXPECT_EQ(again.iterations, 0);
}

TEST_F(PoissonInput, AnUnfinishedSolveReportsItsTrueResidual) {
  const Fields fields(context, model);
  const IterationReport report = fields.solve({.max_iterations = 1});
  EXPECT_EQ(report.status, Status::not_converged);
  EXPECT_NEAR(report.relative_residual, model.equations().relative_residual(fields.read(cells_in(box))), 1e-12);

  const IterationReport stopped = fields.solve({.progress = [](const auto& now) { return now.iterations < 2; }});
  EXPECT_EQ(stopped.status, Status::stopped);
  EXPECT_EQ(stopped.iterations, 2);
}

TEST_F(PoissonInput, FloatStagnatesShortOfATightTolerance) {
  const PoissonFields<float, 2> fields(context, model);
  EXPECT_TRUE(fields.solve().ok());
  const IterationReport report = fields.solve({.tolerance = 1e-10});
  EXPECT_EQ(report.status, Status::stagnated);
  EXPECT_LT(report.iterations, 50);
}

TEST_F(PoissonInput, ASealedPocketWithANetSourceIsIncompatible) {
  const Box<2> row{{0, 0}, {3, 1}};
  model.source = {{{0, 0}, 1}, {{1, 0}, 0}, {{2, 0}, 0}};
  seal(model, row);
  const Fields fields(context, model);
  const IterationReport report = fields.solve();
  EXPECT_EQ(report.status, Status::incompatible);
  EXPECT_NEAR(report.residual, 1 / std::sqrt(3.0), 1e-8);
  EXPECT_TRUE(fields.read(cells_in(row)).isApprox(Eigen::Vector3d(5, -1, -4) / 9, 1e-7));
}

TEST_F(PoissonInput, ABadValueIsNamedAndLeavesThePressure) {
  model.weights[{3, 3}] = {1, 1};
  model.cell_diagonal[{3, 3}] = 0;
  model.surface[{-1, 0}] = 0;
  PoissonSolver<double, 2> solver(context);
  const auto status_with = [&](const auto& spoil) {
    PoissonModel<2> spoiled = model;
    spoil(spoiled);
    const Fields fields(context, spoiled);
    fields.pressure.fill(7);
    solver.prepare(fields.pressure, fields.options);
    const IterationReport report = solver.solve(fields.pressure, fields.source);
    EXPECT_EQ(fields.pressure.read({3, 3}) == 7, !report.ok());
    return report.status;
  };
  EXPECT_EQ(status_with([](auto& m) { m.source[{5, 5}] = NAN; }), Status::not_finite);
  EXPECT_EQ(status_with([](auto& m) { m.surface[{-1, 0}] = INFINITY; }), Status::not_finite);
  EXPECT_EQ(status_with([](auto& m) { m.weights[{12, 3}] = {NAN, 1}; }), Status::not_finite);
  EXPECT_EQ(status_with([](auto& m) { m.weights[{3, 3}] = {1, -0.1}; }), Status::not_positive_definite);
  EXPECT_EQ(status_with([](auto& m) { m.cell_diagonal[{3, 3}] = -1; }), Status::not_positive_definite);
  EXPECT_EQ(status_with([](auto& m) { m.weights[{12, 3}] = {1, NAN}; }), Status::ok) << "no unknown has that face";
}

TEST_F(PoissonInput, ASolverSurvivesNan) {
  model.weights[{3, 3}] = {5, 9};
  const Fields fields(context, model);
  PoissonSolver<double, 2> solver(context);
  solver.prepare(fields.pressure, fields.options);
  fields.pressure.fill(NAN);
  EXPECT_EQ(solver.solve(fields.pressure, fields.pressure).status, Status::not_finite);
  EXPECT_EQ(solver.solve(fields.pressure, fields.source, {.warm_start = true}).status, Status::not_finite);
  ASSERT_TRUE(solver.solve(fields.pressure, fields.source).ok());
  EXPECT_LT(model.equations().relative_residual(fields.read(cells_in(box))), 1.01e-8);
}

TEST_F(PoissonInput, CoefficientsThatHaveChangedSincePrepareAreRefused) {
  model.solid.insert({5, 5});
  model.weights[{3, 3}] = {5, 9};
  model.cell_diagonal[{3, 3}] = 1;
  model.surface[{-1, 0}] = 2;
  const Fields fields(context, model);
  const PoissonOptions<double, 2>& options = fields.options;
  PoissonSolver<double, 2> solver(context);
  const auto solve = [&] { return solver.solve(fields.pressure, fields.source).ok(); };
  const auto check = [&](const auto& field, const Cell<2>& cell, const auto& value) {
    solver.prepare(fields.pressure, options);
    const auto old = field->read(cell);
    field->write(cell, value);
    EXPECT_TRUE(throws<UsageError>(solve, "have changed", "prepare again"));
    field->write(cell, old);
    field->write({40, 40}, value);
  };
  check(options.solid, {2, 2}, true);
  check(options.solid, {12, 2}, true);
  check(options.face_weights, {12, 3}, Eigen::Vector2d(2, 1));
  check(options.cell_diagonal, {0, 0}, 0.5);
  check(options.surface_pressure, {4, 10}, 0.5);
  ASSERT_TRUE(solve());
  EXPECT_LT(model.equations().relative_residual(fields.read(model.equations().unknowns)), 1.01e-8);
}

TEST_F(PoissonInput, ASolverMayOutliveItsCoefficients) {
  model.solid.insert({5, 5});
  const Fields fields(context, model);
  PoissonSolver<double, 2> solver(context);
  solver.prepare(fields.pressure, Fields(context, model).options);
  ASSERT_TRUE(solver.solve(fields.pressure, fields.source).ok());
  EXPECT_LT(model.equations().relative_residual(fields.read(model.equations().unknowns)), 1.01e-8);
}

TEST_F(PoissonInput, WeightsThatWouldCloseTheUpperFacesUnawaresAreRefused) {
  const Fields fields(context, model);
  Layout<2> layout;
  const auto weights = layout.root().hash().bitmasked(4).place<Eigen::Vector2d>("weights");
  const Tree<2> tree = layout.finalize(context);
  const auto solve = [&] { return solve_poisson(fields.pressure, fields.source, {}, {.face_weights = weights}).ok(); };
  for (const Cell<2>& cell : cells_in(box)) weights.write(cell, {1, 1});
  EXPECT_TRUE(throws<UsageError>(solve, "22 upper faces", "'weights'", "background of ones"));
  for (const Cell<2>& cell : cells_in(Box<2>{{0, 0}, {13, 11}})) weights.write(cell, {1, 1});
  ASSERT_TRUE(solve());
  EXPECT_LT(model.equations().relative_residual(fields.read(cells_in(box))), 1.01e-8);
}

TEST_F(PoissonInput, APenaltyDoesNotHideTheOtherCells) {
  for (auto& [cell, source] : model.source) source = 0;
  model.cell_diagonal[{3, 3}] = model.source[{3, 3}] = 1e12;
  const Fields fields(context, model);
  ASSERT_TRUE(fields.solve().ok());
  EXPECT_LT((fields.read(cells_in(box)) - model.equations().solve_directly()).norm(), 1e-6);
}

TEST_F(PoissonInput, OtherCellsThanThosePreparedAreRefused) {
  Fields fields(context, model);
  PoissonSolver<double, 2> solver(context);
  const auto solve = [&] { static_cast<void>(solver.solve(fields.pressure, fields.source)); };
  EXPECT_TRUE(throws<UsageError>(solve, "call prepare first"));
  solver.prepare(fields.pressure);
  fields.tree.deactivate(fields.cells, {2, 2});
  EXPECT_TRUE(throws<UsageError>(solve, "'pressure'", "prepare again"));
  fields.tree.activate(fields.cells, {-100, 2});
  EXPECT_TRUE(throws<UsageError>(solve, "'pressure'", "prepare again"));
}

TEST_F(PoissonInput, MisuseIsRefused) {
  const Fields fields(context, model);
  const auto solving = [&](const IterationOptions& iteration, const PoissonOptions<double, 2>& options) {
    return [=, &fields] { static_cast<void>(solve_poisson(fields.pressure, fields.source, iteration, options)); };
  };
  EXPECT_TRUE(throws<UsageError>(solving({}, {.cell_size = -1}), "cell_size"));
  EXPECT_TRUE(throws<UsageError>(solving({}, {.cell_size = 1e-200}), "cell_size"));
  EXPECT_TRUE(throws<UsageError>(solving({}, {.diagonal = NAN}), "diagonal"));
  EXPECT_TRUE(throws<UsageError>(solving({.tolerance = -1}, {}), "tolerance"));

  auto other = std::make_unique<TestContext>();
  const Fields foreign(*other, model);
  EXPECT_TRUE(throws<UsageError>(solving({}, {.cell_diagonal = foreign.source}), "different contexts"));
  PoissonSolver<double, 2> orphan(*other);
  orphan.prepare(foreign.pressure);
  other.reset();
  EXPECT_TRUE(throws<UsageError>([&] { orphan.prepare(foreign.pressure); }, "context was destroyed"));
}

}  // namespace
}  // namespace lacuna::testing
