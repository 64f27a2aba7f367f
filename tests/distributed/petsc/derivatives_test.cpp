#include <lacuna/distributed/cluster_solver.hpp>

#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

/// Solves with a ClusterSolver on ranks, and with a KrylovSolver in one process.
template <class Vector, class Entry, class Rows>
void solve_on(const Machine& machine, const MatrixBuilder<Entry>& builder, const Rows& rows, const Vector& x,
              const Vector& b) {
  const auto solve = [&](auto& solver) { EXPECT_TRUE(solver.solve(x, b, {.tolerance = 1e-12}).ok()); };
  if (machine.cluster != nullptr) {
    ClusterSolver solver(*machine.cluster, {.method = KrylovMethod::gmres});
    solver.prepare(builder, rows);
    return solve(solver);
  }
  KrylovSolver<Vector> solver(machine.context, {.method = KrylovMethod::gmres});
  solver.prepare(builder.build());
  solve(solver);
}

TEST(ClusterSolverDerivatives, ReachTheSourceAndTheEntriesThatASweepAdded) {
  const auto program = [](const Machine& machine) {
    Context& context = machine.context;
    const Disc disc(machine, {.differentiable = true});
    Layout<2> layout;
    const auto numbers = layout.root().hash().bitmasked(4).place<int>("numbers", {.background = -1});
    Tree<2> numbered = machine.finalize(layout);
    numbered.copy_topology(numbers.node(), disc.cells);
    const int count = number_cells(numbers);
    const Scalar<double> drift(context, {.differentiable = true});
    const Scalar<double> loss(context, {.differentiable = true});
    drift.write(0.3);
    const auto simulate = [&] {
      const MatrixBuilder<double> builder(context, count, count);
      kernel(context, "assemble", [&] {
        for_each(numbers, [&](Int i, Int j) {
          const Int row = numbers(i, j);
          const Int next = numbers(i + 1, j - 1);
          add_entry(builder, row, row, 5.0 + disc.u(i, j + 1));
          if_(next >= 0, [&] {
            add_entry(builder, row, next, -1.0 - drift.value());
            add_entry(builder, next, row, drift.value() * disc.u(i, j));
          });
        });
      })();
      solve_on(machine, builder, numbers, disc.v, disc.u);
      kernel(context, "measure",
             [&] { for_each(disc.v, [&](Int i, Int j) { loss.value() += sin(disc.v(i, j) + cast<double>(i)); }); })();
    };
    Tape tape(context);
    tape.record(simulate);
    tape.backward(loss);
    Results results{loss.read(), drift.grad().read()};
    add_cells(results, disc.tree, disc.u.grad());
    drift.tangent().write(1);
    disc.u.tangent().fill(0.5);
    forward_mode(context, simulate);
    add_cells(results, disc.tree, disc.v.tangent());
    return results;
  };
  expect_as_in_one_process(program, {3}, 1e-8);
}

/// A chain of blocks. Each rank adds the entries of some rows, and rank 0 owns none unless it is alone.
Results chain_gradients(const Machine& machine, bool shares) {
  constexpr int nodes = 12;
  Context& context = machine.context;
  const int own = machine.size() == 1 ? nodes : machine.rank() == 0 ? 0 : nodes / 2;
  const int first = machine.rank() == 2 ? nodes / 2 : 0;
  const Scalar<double> stiffness(context, {.name = "stiffness", .differentiable = true});
  const Array<Eigen::Vector2d> x(context, own, {.differentiable = true});
  Scalar<double> loss(context, {.differentiable = true});
  stiffness.write(0.7);
  Tape tape(context);
  tape.record([&] {
    const Scalar<double> k = machine.cluster != nullptr && shares ? machine.cluster->share(stiffness) : stiffness;
    const MatrixBuilder<Eigen::Matrix2d> builder(context, nodes, nodes);
    kernel(context, "assemble", [&](Int rank, Int ranks) {
      parallel_for(nodes / ranks, [&](Int n) {
        const Int row = n * ranks + rank;
        Matrix<double, 2, 2> block;
        block << k.value(), 0.2, -k.value() * cast<double>(row) / 20.0, 0.5;
        add_entry(builder, row, (row + 1) % nodes, block);
        block << 4.0, k.value(), 0.0, 3.0;
        add_entry(builder, row, row, block);
      });
      for_each(x, [&](Int n) { x[n] = Vector<double, 2>(k.value(), cast<double>(first + n)); });
    })(machine.rank(), machine.size());
    solve_on(machine, builder, own, x, x);
    kernel(context, "measure", [&] { for_each(x, [&](Int n) { loss.value() += x[n].x() * x[n].y(); }); })();
    if (machine.cluster != nullptr) loss = machine.cluster->sum(loss);
  });
  tape.backward(loss);
  return {loss.read(), stiffness.grad().read()};
}

TEST(ClusterSolverDerivatives, ReachASharedParameterOfRangeLoops) {
  expect_as_in_one_process([](const Machine& machine) { return chain_gradients(machine, true); }, {3}, 1e-8);
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    EXPECT_TRUE(
        throws<UsageError>([&] { chain_gradients({context, &cluster}, false); }, "'stiffness'", "Cluster::share"));
  });
}

TEST(ClusterSolverDerivatives, AMatrixFromBeforeTheRecordingIsAConstantOrIsRefused) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Array<double> diagonal(context, std::vector{4.0}, {.differentiable = true});
    const Array<double> x(context, 1, {.differentiable = true});
    const Array<double> b(context, std::vector{1.0}, {.differentiable = true});
    ClusterSolver solver(cluster, {.method = KrylovMethod::gmres});
    const auto prepare = [&] {
      const MatrixBuilder<double> builder(context, 2, 2);
      kernel(context, "assemble", [&](Int rank) { add_entry(builder, rank, rank, diagonal[0]); })(cluster.rank());
      if (cluster.rank() == 0) builder.add(0, 1, 2);
      solver.prepare(builder, 1);
    };
    Tape tape(context);
    prepare();
    tape.record(
        [&] { EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(x, b); }, "before the recording", "no_grad")); });
    no_grad(prepare);
    Scalar<double> loss;
    tape.record([&] {
      EXPECT_TRUE(solver.solve(x, b).ok());
      loss = cluster.sum(sum(x));
    });
    tape.backward(loss);
    EXPECT_NEAR(b.grad().read(0), cluster.rank() == 0 ? 0.25 : 0.125, 1e-12);
  });
}

}  // namespace
}  // namespace lacuna::testing
