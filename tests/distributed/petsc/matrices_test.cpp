#include <Eigen/LU>

#include <lacuna/distributed/cluster_solver.hpp>

#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

/// Diffusion with a drift, on a disc. Each cell adds to its neighbors' rows too, which may be another rank's.
struct Drift : Disc {
  explicit Drift(const Machine& machine, const FieldOptions<double>& options = {}) : Disc(machine, options) {
    Layout<2> layout;
    numbers = layout.root().hash().bitmasked(4).place<int>("numbers", {.background = -1});
    numbered = machine.finalize(layout);
    numbered.copy_topology(numbers.node(), cells);
    const int count = number_cells(numbers);
    builder = MatrixBuilder<double>(machine.context, count, count);
    kernel(machine.context, "assemble", [&] {
      for_each(numbers, [&](Int i, Int j) {
        const Int row = numbers(i, j);
        add_entry(builder, row, row, 4.5);
        const auto couple = [&](const Int& other) {
          if_(other >= 0, [&] {
            add_entry(builder, row, other, -1.3);
            add_entry(builder, other, row, -0.7);
          });
        };
        couple(numbers(i + 1, j));
        couple(numbers(i, j + 1));
      });
    })();
  }

  Field<int, 2> numbers;
  Tree<2> numbered;
  MatrixBuilder<double> builder;
};

TEST(ClusterSolver, SolvesTheMatrixThatASweepHasFilled) {
  for (const KrylovMethod method : {KrylovMethod::gmres, KrylovMethod::bicgstab}) {
    expect_as_in_one_process(
        [&](const Machine& machine) {
          const Drift drift(machine);
          if (machine.cluster != nullptr) {
            ClusterSolver solver(*machine.cluster, {.method = method});
            solver.prepare(drift.builder, drift.numbers);
            EXPECT_TRUE(solver.solve(drift.v, drift.u, {.tolerance = 1e-12}).ok());
            EXPECT_EQ(drift.builder.build().nonzeros(), 0);
          } else {
            KrylovSolver<Field<double, 2>> solver(machine.context, {.method = method});
            solver.prepare(drift.builder.build());
            EXPECT_TRUE(solver.solve(drift.v, drift.u, {.tolerance = 1e-12}).ok());
          }
          Results results;
          add_cells(results, drift.tree, drift.v);
          return results;
        },
        {1, 3, most_ranks}, 1e-9);
  }
}

TEST(ClusterSolver, RefusesABuilderThatWasFilledUnderOlderNumbers) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    ClusterSolver solver(cluster, {.method = KrylovMethod::gmres});
    for (const bool is_rebalanced : {true, false}) {
      Drift drift({context, &cluster});
      if (is_rebalanced) {
        drift.v.write({10, 0}, 1);
        cluster.rebalance(drift.v);
      } else {
        drift.numbered.deactivate(drift.numbers.node(), {-9, 0});
        drift.numbered.activate(drift.numbers.node(), {13, 1});
      }
      (void)number_cells(drift.numbers);
      EXPECT_TRUE(throws<UsageError>([&] { solver.prepare(drift.builder, drift.numbers); }, "was filled before"));
    }
  });
}

TEST(ClusterSolver, RefusesWhatWouldBeWrong) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Drift drift({context, &cluster});
    ClusterSolver solver(cluster, {.method = KrylovMethod::gmres});
    const auto solve = [&] { (void)solver.solve(drift.v, drift.u); };
    EXPECT_TRUE(throws<UsageError>([&] { (void)drift.builder.build(); }, "this rank's part", "ClusterSolver"));
    EXPECT_TRUE(throws<UsageError>(solve, "call prepare"));
    EXPECT_TRUE(throws<UsageError>([&] { solver.prepare(drift.builder, 1); }, "3 rows in all"));
    drift.numbers.write({0, 0}, -5);
    EXPECT_TRUE(throws<UsageError>([&] { solver.prepare(drift.builder, drift.numbers); }, "call number_cells"));
    (void)number_cells(drift.numbers);
    solver.prepare(drift.builder, drift.numbers);

    const Array<float> floats(context, 1);
    const Array<double> one(context, 1);
    EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(floats, floats); }, "1 double"));
    EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(one, one); }, "x has 1 elements"));
    drift.u.write({30, 30}, 1);
    EXPECT_TRUE(throws<UsageError>(solve, "active cells"));
  });
}

TEST(ClusterSolver, WhatItWritesInsideNoGradIsAConstant) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Drift drift({context, &cluster}, {.differentiable = true});
    ClusterSolver solver(cluster, {.method = KrylovMethod::gmres});
    solver.prepare(drift.builder, drift.numbers);
    const Scalar<double> loss(context, {.differentiable = true});
    double solution = 0;
    Tape tape(context);
    tape.record([&] {
      drift.v.assign(drift.u);
      no_grad([&] {
        EXPECT_TRUE(solver.solve(drift.v, drift.u).ok());
        solution = drift.v.read({3, -4});
      });
      kernel(context, "measure",
             [&] { for_each(drift.u, [&](Index<2> p) { loss.value() += drift.u[p] * drift.v[p]; }); })();
    });
    tape.backward(loss);
    EXPECT_NEAR(drift.u.grad().read({3, -4}), solution, 1e-12);
  });
}

TEST(ClusterSolver, SumsTheRanksElementsInBlocks) {
  constexpr int nodes = 60;
  Eigen::Matrix4f element;
  element << 5, 1, -1, 0.5F, -1, 6, 0, -2, -2, 0, 4, 1, 0.25F, -1, 2, 7;
  Eigen::MatrixXd whole = Eigen::MatrixXd::Zero(2 * nodes, 2 * nodes);
  for (int n = 0; n + 1 < nodes; ++n) whole.block<4, 4>(2 * n, 2 * n) += element.cast<double>();
  const Eigen::VectorXd expected = whole.lu().solve(Eigen::Vector2d(1, 2).replicate(nodes, 1));

  on_ranks(most_ranks, [&](Context& context, BasicCluster& cluster) {
    for (const bool adds_elements : {true, false}) {
      const MatrixBuilder<Eigen::Matrix2f> builder(context, nodes, nodes);
      const int own = cluster.rank() == 0 ? 0 : nodes / 3;
      const Array<Eigen::Matrix4f> elements(context, std::vector{element});
      if (adds_elements) {
        kernel(context, "assemble", [&](Int rank) {
          parallel_for(nodes - 1, [&](Int n) {
            if_(n % most_ranks == rank, [&] { add_element(builder, {n, n + 1}, Matrix<float, 4, 4>(elements[0])); });
          });
        })(cluster.rank());
      }
      for (int n = cluster.rank(); !adds_elements && n + 1 < nodes; n += most_ranks) {
        for (int k = 0; k < 4; ++k) builder.add(n + k / 2, n + k % 2, element.block<2, 2>(k / 2 * 2, k % 2 * 2));
      }
      ClusterSolver solver(cluster, {.method = KrylovMethod::gmres});
      solver.prepare(builder, own);
      const Array<Eigen::Vector2f> x(context, own);
      x.fill({1, 2});
      const IterationReport report = solver.solve(x, x);
      EXPECT_TRUE(report.ok()) << report.message;
      for (int n = 0; n < own; ++n) {
        const Eigen::Vector2d wanted = expected.segment<2>(2 * (own * (cluster.rank() - 1) + n));
        EXPECT_LT((x.read(n).cast<double>() - wanted).norm(), 1e-4);
      }
    }
  });
}

TEST(ClusterSolver, ReportsSingularIndefiniteAndBadMatrices) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    constexpr int own = 40;
    constexpr int count = 3 * own;
    const Array<double> x(context, own);
    const Array<double> b(context, own);
    // A ring of springs, pulled apart at two opposite nodes.
    const auto solve = [&](const ClusterSolverOptions& options, double shift, double net_force) {
      const MatrixBuilder<double> builder(context, count, count);
      for (int row = own * cluster.rank(); row < own * (cluster.rank() + 1); ++row) {
        builder.add(row, row, 2 + shift);
        builder.add(row, (row + 1) % count, -1);
        builder.add((row + 1) % count, row, -1);
        b.write(row % own, row == 0 ? 1 + net_force : (row == count / 2 ? -1 : 0));
      }
      ClusterSolver solver(cluster, options);
      solver.prepare(builder, own);
      return solver.solve(x, b).status;
    };
    EXPECT_EQ(solve({.constant_null_space = true}, 0, 0), Status::ok);
    EXPECT_NEAR(cluster.gather(x.read(0))[0], count / 8.0, 1e-5);
    EXPECT_EQ(solve({.constant_null_space = true}, 0, 1), Status::incompatible);
    EXPECT_NE(solve({}, 0, 1), Status::ok);
    EXPECT_EQ(solve({}, -1.1, 0), Status::not_positive_definite);
    EXPECT_EQ(solve({.method = KrylovMethod::minres}, -1.1, 0), Status::ok);
    EXPECT_NE(solve({.method = KrylovMethod::gmres}, -2, 0), Status::ok);  // a zero pivot
    EXPECT_EQ(solve({}, cluster.rank() == 2 ? NAN : 0, 0), Status::not_finite);
  });
}

}  // namespace
}  // namespace lacuna::testing
