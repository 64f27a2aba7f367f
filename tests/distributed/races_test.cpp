// Two ranks may share an element in just the ways that two iterations may.
#include <numeric>

#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

/// Two iterations of each loop race, and no others. They are at opposite ends of the disc.
void expect_races(const Machine& machine) {
  const Disc disc(machine);
  const Array<double> table(machine.context, 1000, {.name = "table"});
  const Array<int> cells(machine.context, machine.share_of(std::vector{3, 4}));
  const auto races = [&](const std::function<void()>& body, const char* element) {
    return throws<KernelError>(kernel(machine.context, "racy", body), "racy", "one iteration writes", element);
  };
  const auto at_the_ends = [&](const auto& first, const auto& second) {
    for_each(disc.u, [&](Int i, Int j) {
      const Int three = floor_to_int(0.01 * abs(disc.u(i, j))) + 3;
      if_(i == -13, [&] { first(three); });
      if_(i == 13, [&] { second(three, Index<2>(i, j)); });
    });
  };
  // The store changes nothing, and is a race all the same.
  EXPECT_TRUE(races(
      [&] { at_the_ends([&](Int k) { disc.v(k, 2) = 0.0; }, [&](Int k, Index<2> p) { table[p.x()] = disc.v(k, 2); }); },
      "field 'v' at (3, 2)"));
  EXPECT_TRUE(
      races([&] { at_the_ends([&](Int k) { table[k] += 1.0; }, [&](Int k, Index<2> p) { disc.v[p] = table[k]; }); },
            "'table'"));
  EXPECT_TRUE(
      races([&] { at_the_ends([&](Int k) { disc.v(k, 2) += 1.0; }, [&](Int k, Index<2>) { disc.v(k, 2) *= 2.0; }); },
            "field 'v' at (3, 2)"));
  const auto ask = [&](Int k, Index<2> p) {
    table[p.x()] = select(is_active(disc.cells, Index<2>(k, k + 50)), 1.0, 0.0);
  };
  EXPECT_TRUE(races([&] { at_the_ends([&](Int k) { disc.v(k, k + 50) = 1.0; }, ask); }, "at (3, 53)"));
  EXPECT_TRUE(races([&] { for_each(cells, [&](Int n) { disc.v(cells[n], 0) = disc.v(cells[n] + 1, 0) + 1.0; }); },
                    "field 'v' at (4, 0)"));
}

TEST(DistributedRaces, AreTheErrorsThatTheyAreInOneProcess) {
  TestContext alone({.threads = 1});
  expect_races({alone});
  on_ranks(most_ranks, [](Context& context, BasicCluster& cluster) { expect_races({context, &cluster}); });
}

TEST(DistributedRaces, IndicesThatAreSafeOnEachRankMayStillMeet) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const auto copy_row = kernel(
        context, "copy_row", [&](Int from) { parallel_for(8, [&](Int j) { disc.u(from + 1, j) = disc.u(from, j); }); });
    EXPECT_TRUE(throws<KernelError>([&] { copy_row(cluster.rank()); }, "field 'u' at (1, ", "ranks 0 and 1"));
    copy_row(-5 - 2 * cluster.rank());
    EXPECT_EQ(disc.u.read({-6, 3}), disc.u.read({-7, 3}));
  });
}

TEST(DistributedRaces, ALoopThatMightRaceAndDoesNotGivesItsAnswer) {
  expect_as_in_one_process([](const Machine& machine) {
    const Disc disc(machine);
    const Array<int> odd(machine.context, std::vector{1, 3, 5, 7});
    kernel(machine.context, "apart", [&] {
      for_each(disc.u, [&](Int i, Int j) { disc.v(odd[i & 3], j) = disc.v(odd[i & 3] + 1, j) + 4.0; });
      for_each(disc.u, [&](Int i, Int j) { disc.v(odd[j & 3] + 1, i) += disc.v(odd[i & 3], j) * disc.u(i, j); });
      for_each(disc.u, [&](Int i, Int j) {
        if_(is_active(disc.cells, Index<2>(odd[i & 3], j / 2)), [&] { disc.v(odd[j & 3], i / 2) += 1.0; });
      });
    })();
    Results results;
    add_cells(results, disc.tree, disc.v);
    return results;
  });
}

TEST(DistributedAtomics, ProductsQuotientsAndShiftsReachOneElementFromAllRanks) {
  expect_as_in_one_process([](const Machine& machine) {
    const Disc disc(machine);
    Layout<2> layout({.origin = {-7, -9}});
    const Node<2> cells = layout.root().pointer(8).bitmasked(3);
    const auto light = cells.place<double>("light", {.background = 1});
    const auto count = cells.place<int>("count", {.background = -1'000'000});
    const auto bits = cells.place<std::int64_t>("bits", {.background = 1});
    const auto pair = cells.place<Eigen::Vector2f>("pair", {.background = Eigen::Vector2f(1, 3)});
    const auto part = cells.place<float>("part");
    const Tree<2> tree = machine.finalize(layout);
    light.write({0, 0}, 0);
    const Scalar<double> product(machine.context);
    const Array<int> halved(machine.context, std::vector{1'000'000, -999});
    product.write(2);
    std::vector<int> all(12);
    std::iota(all.begin(), all.end(), 0);
    const Array<int> own(machine.context, machine.share_of(all));
    kernel(machine.context, "dim", [&] {
      for_each(disc.u, [&](Int i, Int j) {
        light(j / 2, i / 3) *= 1.0 + 0.1 * disc.u(i, j);
        product.value() *= 1.0 + 0.01 * disc.u(i, j);
        if_(i % 9 == 0 && j % 9 == 0, [&] { halved[i & 1] >>= 1; });
      });
      for_each(own, [&](Int n) {
        count(own[n] / 4, 5) /= own[n] + 2;
        bits(own[n] / 6, -2) <<= own[n];
        pair(own[n] / 5, 1).y() *= -2.0F;
      });
      for_each(part, [&](Index<2> p) { part[p] = pair[p].x() + 10.0F * pair[p].y(); });
    })();
    Results results{product.read(), 1.0 * halved.read(0), 1.0 * halved.read(1)};
    add_cells(results, tree, light);
    add_cells(results, tree, count);
    add_cells(results, tree, bits);
    add_cells(results, tree, part);
    return results;
  });
}

TEST(DistributedAtomics, EachElementMayTakeItsOwnKindOfWrite) {
  expect_as_in_one_process([](const Machine& machine) {
    const Disc disc(machine);
    const Array<double> summary(machine.context, std::vector(4, 1.0));
    disc.v.fill(1);
    kernel(machine.context, "mix", [&] {
      for_each(disc.u, [&](Int i, Int j) {
        const Double term = disc.u(i, j);
        disc.v(0, j / 3) += term;
        atomic_max(disc.v(1, j / 3), term);
        disc.v(2, j / 3) *= 1.0 + 0.1 * term;
        disc.v(30, j / 3) = 7.0;
        summary[i & 1] -= term;
        atomic_min(summary[2 + (i & 1)], term);
      });
      const auto cancel = [&](Int i, Int j) {
        disc.v(-4, i / 5) *= 3.0 + disc.u(i, j);
        disc.v(-4, j / 5) /= 3.0;
      };
      for_each(disc.u, cancel, {.independent = true});
    })();
    Results results = summary.to_vector();
    add_cells(results, disc.tree, disc.v);
    return results;
  });
}

TEST(DistributedAtomics, AProductThatIsPrivateOnEachRankStillTakesEveryFactor) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    disc.v.fill(1);
    kernel(context, "scale",
           [&](Double factor) { parallel_for(4, [&](Int n) { disc.v(n, 5) *= factor; }); })(2.0 + cluster.rank());
    EXPECT_EQ(disc.v.read({3, 5}), 2 * 3 * 4);
  });
}

}  // namespace
}  // namespace lacuna::testing
