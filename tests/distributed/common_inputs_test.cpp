// What a sweep is given must be the same on all ranks, and nothing else need be.
#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

TEST(CommonInputs, ASweepRefusesNumbersThatDifferBetweenRanks) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const double own = cluster.rank() == 2 ? 0.25 : 0.5;
    const auto scale = [&](const auto& factor) {
      for_each(disc.u, [&](Index<2> p) { disc.v[p] = factor * disc.u[p]; });
    };
    const auto by_argument = kernel(context, "by_argument", [&](Double factor) { scale(factor); });
    EXPECT_TRUE(throws<UsageError>([&] { by_argument(own); }, "by_argument", "0.5 here and 0.25 on rank 2"));
    const auto by_capture = kernel(context, "by_capture", [&] { scale(own); });
    EXPECT_TRUE(throws<UsageError>(by_capture, "by_capture", "0.5 here and 0.25 on rank 2", "Cluster::gather"));
    EXPECT_TRUE(throws<UsageError>([&] { disc.v.assign(own * disc.u); }, "differs between the ranks"));
    Graph steps = graph(context, "steps", {}, [&] { by_capture(); });
    EXPECT_TRUE(throws<UsageError>([&] { steps.run({}); }, "by_capture", "0.25"));
    const auto by_branch = kernel(context, "by_branch", [&] {
      for_each(disc.u, [&](Index<2> p) { disc.v[p] = own < 0.5 ? sin(disc.u[p]) : cos(disc.u[p]); });
    });
    EXPECT_TRUE(throws<UsageError>(by_branch, "the code differs"));
    const auto poke = kernel(context, "poke", [&](Double term) { disc.v(0, 0) += term; });
    EXPECT_TRUE(throws<UsageError>([&] { poke(own - 0.5); }, "poke", "0 here and -0.25 on rank 2"));
    EXPECT_EQ(max(abs(disc.v)).read(), 0);
  });
}

TEST(CommonInputs, ASweepRefusesDataThatDiffersBetweenRanks) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const Disc ordinary({context});
    const Scalar<double> step(context, {.name = "step"});
    const Array<double> table(context, 100, {.name = "table"});
    const auto advance = kernel(context, "advance", [&] {
      for_each(disc.u, [&](Int i, Int j) { disc.v(i, j) = step.value() + table[i + 50] + ordinary.v(i, j); });
    });
    advance();
    step.write(cluster.rank());
    EXPECT_TRUE(throws<UsageError>(advance, "'step' differs between the ranks"));
    step.write(0);
    table.write(51, cluster.rank());
    EXPECT_TRUE(throws<UsageError>(advance, "'table' of 100 elements differs"));
    table.write(51, 7);
    ordinary.v.write({1, 1}, cluster.rank());
    EXPECT_TRUE(throws<UsageError>(advance, "field 'v' differs between the ranks"));
    ordinary.v.write({1, 1}, 2);
    advance();
    EXPECT_EQ(disc.v.read({1, 1}), 9);
  });
}

TEST(CommonInputs, ATimeStepFromOneRanksParticlesIsRefusedBeforeTheSweep) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const auto advance = kernel(context, "advance", [&](Array<double> speeds) {
      Double fastest = 0.0;
      for_each(speeds, [&](Int n) { fastest = max(fastest, speeds[n]); });
      for_each(disc.u, [&](Index<2> p) { disc.v[p] = 1.0 / fastest; });
    });
    const Array<double> own(context, std::vector{1.0, 2.0 + cluster.rank()});
    EXPECT_TRUE(throws<UsageError>([&] { advance(own); }, "a variable that it keeps between its loops differs"));
    EXPECT_EQ(max(disc.v).read(), 0);
    advance(Array<double>(context, std::vector<double>(1 + cluster.rank(), 4)));
    EXPECT_EQ(disc.v.read({5, 5}), 0.25);
  });
}

TEST(CommonInputs, RangeLoopsAndReadsBesideASweepKeepTheirOwnNumbers) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const Scalar<int> own_count(context);
    own_count.write(cluster.rank());
    int count = 0;
    double factor = 0;
    const auto step = kernel(context, "step", [&](Int rank) {
      const Int more = own_count.value();
      for_each(disc.u, [&](Index<2> p) { disc.v[p] = factor; });
      parallel_for(count + more, [&](Int n) { disc.v(rank, n / 100) += 1.0; });
      return disc.v(rank, 0);
    });
    // Only rank 0 sees the count change, so the ranks come to have different numbers compiled in.
    for (int launch = 0; launch < 6; ++launch) {
      count = cluster.rank() == 0 ? launch : 10 * cluster.rank();
      factor = launch % 2 == 0 ? 0.5 : 2;
      EXPECT_EQ(step(cluster.rank()), factor + count + cluster.rank());
    }
  });
}

TEST(CommonInputs, TheDerivativeOfAnExtremumThatRanksShareIsRefusedByName) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster}, {.differentiable = true});
    const Array<double> least(context, 27, {.differentiable = true});
    const auto differentiate = [&](const std::function<void()>& body) {
      disc.u.tangent().fill(1);
      return throws<UsageError>([&] { forward_mode(context, kernel(context, "lower", body)); }, "lower", "atomic_min");
    };
    EXPECT_TRUE(
        differentiate([&] { for_each(disc.u, [&](Int i, Int j) { atomic_min(least[i + 13], disc.u(i, j)); }); }));
    EXPECT_TRUE(differentiate([&] { parallel_for(9, [&](Int n) { atomic_min(disc.v(n / 2, 0), disc.u(n, 1)); }); }));
  });
}

}  // namespace
}  // namespace lacuna::testing
