#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

/// Shows that the ranks are still in step.
void expect_working(const Disc& disc) { EXPECT_EQ(disc.u.read({0, 0}), std::sin(0.1) + 0.5); }

TEST(DistributedFaults, AKernelsFaultOnOneRankIsThrownOnAllOnceTheRestHasRun) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const Array<double> table(context, 4);
    const auto look_up = kernel(context, "look_up", [&] {
      for_each(disc.u, [&](Int i, Int j) { disc.v(i, j) = table[select(i == 9 && j == 9, 4, 0)]; });
      for_each(disc.u, [&](Int i, Int j) { disc.v(i + 1, j) = 5.0; });
    });
    const std::string culprit = "rank " + std::to_string(cluster.rank_of(disc.cells, {9, 9}));
    EXPECT_TRUE(throws<KernelError>(look_up, culprit, "look_up"));
    EXPECT_EQ(disc.v.read({0, -3}), 5);
    expect_working(disc);
  });
}

TEST(DistributedFaults, TreesCanBeMadeAfterAnErrorThatKeptOneRankFromMakingOne) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const auto back_up = [&] {
      if (cluster.rank() == 0) throw UsageError("no such file");
      (void)disc.u.clone();
    };
    EXPECT_TRUE(throws<UsageError>([&] { cluster.together(back_up); }, "no such file"));
    EXPECT_EQ(disc.u.clone().read({0, 0}), std::sin(0.1) + 0.5);
    expect_working(Disc({context, &cluster}));
  });
}

TEST(DistributedFaults, AMemoryLimitOnOneRankIsThrownOnAll) {
  start_ranks(3, [](int rank, const Join& join) {
    TestContext context({.threads = 1, .memory_limit = rank == 2 ? 4 << 20 : 0});
    const std::shared_ptr<BasicCluster> cluster = join(context);
    const auto start_afresh = [&](Disc& disc) {
      disc.tree.destroy();
      disc = Disc({context, cluster.get()});
    };
    Disc disc({context, cluster.get()});
    EXPECT_TRUE(throws<MemoryError>([&] { disc.tree.dilate(disc.cells, 400, Neighbors::corners); }, "rank 2"));
    start_afresh(disc);
    const auto flood = kernel(context, "flood", [&](Int count) {
      parallel_for(count, [&](Int n) { disc.u(4 * (n % 1000), 4 * (n / 1000)) += 1.0; });
    });
    EXPECT_TRUE(throws<MemoryError>([&] { flood(rank == 0 ? 60'000 : 0); }, "rank 2"));
    start_afresh(disc);
    flood(1);
    EXPECT_DOUBLE_EQ(disc.u.read({0, 0}), std::sin(0.1) + 0.5 + 3);
  });
}

TEST(DistributedFaults, RanksThatDoDifferentThingsAreToldSo) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const bool is_odd_one = cluster.rank() == 2;
    const auto set = [&](const char* name, const Field<double, 2>& field) {
      kernel(context, name, [&] { for_each(field, [&](Index<2> p) { field[p] = 1.0; }); })();
    };
    EXPECT_TRUE(throws<UsageError>([&] { set(is_odd_one ? "b" : "a", disc.v); }, "rank 0 has come to kernel 'a'",
                                   "rank 2 to kernel 'b'"));
    EXPECT_TRUE(throws<UsageError>([&] { set("a", is_odd_one ? disc.u : disc.v); }, "different data"));
    EXPECT_TRUE(throws<UsageError>([&] { is_odd_one ? disc.v.fill(1) : set("a", disc.v); }, "Field::fill"));
    EXPECT_TRUE(throws<UsageError>([&] { disc.u.write({0, 0}, cluster.rank()); }, "Field::write", "arguments"));
    expect_working(disc);
  });
}

TEST(DistributedFaults, AnExceptionOfTheHostReachesAllRanks) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    for (const bool others_go_on : {false, true}) {
      const auto work = [&] {
        if (cluster.rank() == 1) throw std::range_error("no such frame");
        if (others_go_on) disc.v.fill(1);
      };
      const auto run = [&] { cluster.together(work); };
      EXPECT_TRUE(cluster.rank() == 1 ? throws<std::range_error>(run, "no such frame")
                                      : throws<Error>(run, "rank 1: no such frame"));
      expect_working(disc);
    }
  });
}

TEST(DistributedFaults, ARankThatLeavesMakesNoOtherWait) {
  start_ranks(3, [](int rank, const Join& join) {
    TestContext context({.threads = 1});
    const auto run = [&] {
      const std::shared_ptr<BasicCluster> cluster = join(context);
      const Disc disc({context, cluster.get()});
      if (rank == 1) throw Error("alone");
      EXPECT_TRUE(throws<UsageError>([&] { disc.u.fill(1); }, "rank 1 has left the Cluster with an exception"));
      disc.u.fill(2);
    };
    EXPECT_TRUE(throws<Error>(run, rank == 1 ? "alone" : "has been destroyed"));
  });
}

TEST(DistributedFaults, AnUpdateThatTwoRanksWouldLoseIsARace) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const auto count =
        kernel(context, "count", [&] { parallel_for(1, [&](Int n) { disc.v(n - 6, 5) = disc.v(n - 6, 5) + 1.0; }); });
    EXPECT_TRUE(throws<KernelError>(count, "race", "field 'v' at (-6, 5)"));
  });
}

TEST(DistributedFaults, ABadArgumentOnOneRankLeavesAllInStep) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const bool is_odd_one = cluster.rank() == 1;
    std::vector<double> values(is_odd_one ? 3 : 4);
    EXPECT_TRUE(throws<UsageError>([&] { disc.u.read_box({{0, 0}, {2, 2}}, values); }, "rank 1", "3 values"));
    const auto shift = kernel(context, "shift", [&](Field<double, 2> to) {
      for_each(disc.u, [&](Int i, Int j) { to(i, j) = disc.u(i + 1, j); });
    });
    EXPECT_TRUE(throws<UsageError>([&] { shift(is_odd_one ? disc.u : disc.v); }, "rank 1", "shift"));
    expect_working(disc);
  });
}

TEST(DistributedFaults, CopiesThatShouldBeAlikeAndAreNotAreRefused) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const Disc ordinary({context});
    disc.v.assign(ordinary.u);
    ordinary.u.write({1, 1}, cluster.rank());
    EXPECT_TRUE(throws<UsageError>([&] { disc.v.assign(ordinary.u); }, "Field::assign", "different data"));
    const Array<int> flags(context, std::vector{cluster.rank(), 0});
    const auto raise = kernel(context, "raise", [&] { for_each(disc.u, [&](Int i, Int) { flags[i & 1] = 1; }); });
    EXPECT_TRUE(throws<UsageError>(raise, "differs between the ranks"));
  });
}

TEST(DistributedFaults, WhatIsNotDistributedIsRefusedByName) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    Disc disc({context, &cluster});
    Disc ordinary({context});
    const Scalar<int> counter(context);
    const Array<int> index(context, 3);
    const auto refuses = [&](const std::function<void()>& body, const char* phrase) {
      return throws<UsageError>([&] { kernel(context, "bad", body)(); }, phrase);
    };
    EXPECT_TRUE(refuses([&] { for_each(disc.u, [&](Index<2> p) { ordinary.v[p] = disc.u[p]; }); }, "not distributed"));
    EXPECT_TRUE(
        refuses([&] { for_each(disc.u, [&](Index<2> p) { disc.v[p] = cast<double>(fetch_add(counter.value(), 1)); }); },
                "number_cells"));
    EXPECT_TRUE(
        refuses([&] { parallel_for(3, [&](Int n) { deactivate(disc.cells, Index<2>(n, n)); }); }, "deactivates"));
    EXPECT_TRUE(refuses(
        [&] {
          parallel_for(3, [&](Int n) {
            index[n] += n;
            disc.v(index[n], 0) = 1.0;
          });
        },
        "after writing"));
    EXPECT_TRUE(throws<UsageError>([&] { ordinary.v.assign(disc.u); }, "Field::assign", "this rank's part"));
    EXPECT_TRUE(throws<UsageError>([&] { (void)active_values(disc.u); }, "distributed"));

    Layout<2> dense;
    (void)dense.root().dense(8).place<float>("flat");
    EXPECT_TRUE(throws<UsageError>([&] { cluster.distribute(dense.finalize(context)); }, "pointer or hash"));
    expect_working(disc);
  });
}

}  // namespace
}  // namespace lacuna::testing
