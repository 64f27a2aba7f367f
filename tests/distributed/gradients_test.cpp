#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

/// A nonlinear diffusion on a disc, with a rate and a table of weights that all ranks have.
struct Diffusion : Disc {
  explicit Diffusion(const Machine& machine)
      : Disc(machine, {.differentiable = true}),
        context(machine.context),
        rate(context, {.name = "rate", .differentiable = true}),
        loss(context, {.differentiable = true}),
        weights(context, std::vector{1.0, 0.5, 0.25}, {.differentiable = true}) {
    rate.write(0.2);
  }

  void step(const Field<double, 2>& from, const Field<double, 2>& to) const {
    kernel(context, "step", [&] {
      for_each(from, [&](Int i, Int j) {
        to(i, j) = from(i, j) + rate.value() * weights[(i + 30) % 3] * sin(from(i - 1, j) * from(j, i + 2));
      });
    })();
  }

  void measure() const {
    kernel(context, "measure", [&] {
      Double top = 0.0;
      for_each(u, [&](Int i, Int j) { top = max(top, u(i, j) + 1e-3 * cast<double>(i)); });
      for_each(u, [&](Int i, Int j) { loss.value() += u(i, j) * u(i, j + 1) / top; });
      loss.value() += u(-9, 9) * rate.value();
    })();
  }

  void simulate() const {
    step(u, v);
    step(v, u);
    measure();
  }

  [[nodiscard]] Results gradients() const {
    Results results = weights.grad().to_vector();
    add_results(results, {loss.read(), rate.grad().read()});
    add_cells(results, tree, u.grad());
    return results;
  }

  Context& context;
  Scalar<double> rate;
  Scalar<double> loss;
  Array<double> weights;
};

TEST(DistributedGradients, PassThroughHalosReductionsAndChangesOfTopology) {
  expect_as_in_one_process([](const Machine& machine) {
    Diffusion diffusion(machine);
    Tape tape(machine.context);
    tape.record([&] {
      diffusion.step(diffusion.u, diffusion.v);
      diffusion.tree.dilate(diffusion.cells, 2);
      diffusion.v.write({3, -4}, 1);
      diffusion.step(diffusion.v, diffusion.u);
      diffusion.tree.erode(diffusion.cells);
      diffusion.measure();
    });
    tape.backward(diffusion.loss);
    Results results = diffusion.gradients();
    add_cells(results, diffusion.tree, diffusion.u);
    return results;
  });
}

TEST(DistributedGradients, PassThroughCheckpoints) {
  expect_as_in_one_process(
      [](const Machine& machine) {
        const Diffusion diffusion(machine);
        Tape tape(machine.context);
        tape.record([&] {
          checkpoint(5, [&](int) {
            diffusion.step(diffusion.u, diffusion.v);
            diffusion.step(diffusion.v, diffusion.u);
          });
          diffusion.measure();
        });
        tape.backward(diffusion.loss);
        return diffusion.gradients();
      },
      {3});
}

TEST(DistributedGradients, TangentsAndSecondDerivativesAgreeToo) {
  expect_as_in_one_process(
      [](const Machine& machine) {
        const Diffusion diffusion(machine);
        Tape tape(machine.context);
        diffusion.u.tangent().fill(0.5);
        diffusion.rate.tangent().write(1);
        forward_mode(machine.context, [&] {
          tape.record([&] { diffusion.simulate(); });
          tape.backward(diffusion.loss);
        });
        Results results{diffusion.loss.tangent().read(), diffusion.rate.grad().tangent().read()};
        add_cells(results, diffusion.tree, diffusion.u.grad().tangent());

        tape.record([&] { diffusion.simulate(); });
        diffusion.u.tangent().write({2, 2}, 1);
        tape.forward();
        results.push_back(diffusion.loss.tangent().read());
        return results;
      },
      {3});
}

TEST(DistributedGradients, ALoopThatAllRanksRunAlikeIsNotCountedOnceForEach) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Diffusion diffusion({context, &cluster});
    const auto probe = kernel(context, "probe", [&](Int first, Int end) {
      parallel_for(first, end, [&](Int n) { diffusion.loss.value() += 2.0 * diffusion.u(4 * n - 4, 0); });
    });
    Tape tape(context);
    tape.record([&] { probe(0, 3); });
    EXPECT_TRUE(throws<UsageError>([&] { tape.backward(diffusion.loss); }, "probe", "Cluster::sum"));
    tape.record([&] { probe(cluster.rank(), cluster.rank() + 1); });
    tape.backward(diffusion.loss);
    EXPECT_EQ(diffusion.u.grad().read({4, 0}), 2);
  });
}

TEST(DistributedGradients, OptimizersTakeOnlyWhatAllRanksShare) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Diffusion diffusion({context, &cluster});
    const Scalar<double>& loss = diffusion.loss;
    const auto misfit = kernel(context, "misfit", [&] {
      for_each(diffusion.u,
               [&](Index<2> p) { loss.value() += pow((diffusion.rate.value() - 3.0) * diffusion.u[p], 2); });
    });
    EXPECT_TRUE(optimize(context, misfit, loss, {diffusion.rate}).ok());
    EXPECT_NEAR(diffusion.rate.read(), 3, 1e-6);
    EXPECT_TRUE(
        throws<UsageError>([&] { (void)optimize(context, misfit, loss, {diffusion.u}); }, "optimize", "distributed"));
    EXPECT_TRUE(throws<UsageError>([&] { (void)jacobian(context, misfit, {loss}, {diffusion.rate}); }, "jacobian"));

    const Array<double> own(context, 2, {.name = "own", .differentiable = true});
    const auto deposit = [&] {
      kernel(context, "deposit", [&] { for_each(own, [&](Int n) { diffusion.u(n, 0) += own[n]; }); })();
      misfit();
    };
    EXPECT_TRUE(throws<UsageError>([&] { (void)optimize(context, deposit, loss, {own}); }, "'own'", "each rank's own"));
  });
}

TEST(DistributedGradients, OneRanksPartOfAParametersGradientIsRefused) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Diffusion diffusion({context, &cluster});
    const Array<double> scaled(context, 5, {.differentiable = true});
    const auto scatter = kernel(context, "scatter", [&](Scalar<double> factor) {
      for_each(scaled, [&](Int n) { scaled[n] = factor.value() * cast<double>(n); });
      for_each(scaled, [&](Int n) { diffusion.v(n, n) += scaled[n]; });
      for_each(diffusion.v, [&](Index<2> p) { diffusion.loss.value() += diffusion.v[p]; });
    });
    Tape tape(context);
    tape.record([&] { scatter(diffusion.rate); });
    EXPECT_TRUE(throws<UsageError>([&] { tape.backward(diffusion.loss); }, "'rate'", "Cluster::share"));

    const Scalar<double> total(context, {.name = "total", .differentiable = true});
    const auto add_up =
        kernel(context, "add_up", [&] { for_each(diffusion.u, [&](Index<2> p) { total.value() += diffusion.u[p]; }); });
    for (const bool shares : {false, true}) {
      tape.record([&] {
        add_up();
        scatter(shares ? cluster.share(total) : total);
      });
      tape.backward(diffusion.loss);
      EXPECT_EQ(diffusion.u.grad().read({-5, 2}), 2 * (1 + 2 + 3 + 4));
    }
    EXPECT_TRUE(throws<UsageError>([&] { cluster.rebalance(diffusion.tree); }, "clear the tape"));
  });
}

}  // namespace
}  // namespace lacuna::testing
