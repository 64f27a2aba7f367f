// A body is traced once, so a handle that it rebinds gives the result of plain C++, or a refusal.
#include <algorithm>
#include <optional>

#include <lacuna/lacuna.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

class Handles : public ::testing::Test {
 protected:
  [[nodiscard]] auto is_refused(const auto& body) {
    return throws<UsageError>([&] { kernel(context, "rebinds", body)(); }, "handles_test.cpp:", "a handle", "native");
  }

  void run(const auto& body) { kernel(context, "runs", body)(); }
  [[nodiscard]] std::array<int, 3> values() const { return {a.read(0), b.read(0), c.read(0)}; }

  TestContext context;
  const Array<int> a{context, 1};
  const Array<int> b{context, 1};
  const Array<int> c{context, 1};
};

TEST_F(Handles, ASwapInAnyLoopIsRefusedBeforeAnythingRuns) {
  const auto in = [&](const auto& loop) {
    return is_refused([&] {
      Array<int> u = a;
      Array<int> v = b;
      loop([&](auto...) {
        v[0] = u[0] + 1;
        std::swap(u, v);
      });
    });
  };
  EXPECT_TRUE(in([](auto body) { for_range(0, 10, body); }));
  EXPECT_TRUE(in([](auto body) { parallel_for(1, body); }));
  EXPECT_TRUE(in([](auto body) { if_(true, [&] { parallel_for(Box<2>{{0, 0}, {1, 2}}, body); }); }));
  EXPECT_TRUE(in([&](auto body) { while_([&] { return a[0] < 10; }, body); }));
  EXPECT_TRUE(in([&](auto body) { while_([&] { return body(), a[0] < 10; }, [] {}); }));
  EXPECT_THAT(values(), ElementsAre(0, 0, 0));
}

TEST_F(Handles, EveryWayToRebindIsRefused) {
  const auto by = [&](const auto& rebind) {
    return is_refused([&] {
      std::vector<Array<int>> ring{a, b, c};
      for_range(0, 5, [&](Int) {
        ring[0][0] += 1;
        rebind(ring);
      });
    });
  };
  EXPECT_TRUE(by([](auto& ring) { ring[0] = ring[1]; }));
  EXPECT_TRUE(by([](auto& ring) { ring[0] = std::move(ring[1]); }));
  EXPECT_TRUE(by([](auto& ring) { std::rotate(ring.begin(), ring.begin() + 1, ring.end()); }));
  EXPECT_TRUE(by([&](auto& ring) { ring.clear(), ring.push_back(b); }));
}

TEST_F(Handles, EveryKindOfHandleIsWatched) {
  Layout<1> layout;
  const Node<1> cells = layout.root().dense(4);
  const Node<1> others = layout.root().dense(2);
  const auto u = cells.place<float>("u");
  const auto v = cells.place<float>("v");
  const auto swaps = [&](auto first, auto second) {
    return is_refused([&] { for_range(0, 3, [&](Int) { std::swap(first, second); }); });
  };
  Tree<1> tree = layout.finalize(context);
  EXPECT_TRUE(swaps(u, v));
  EXPECT_TRUE(swaps(cells, others));
  EXPECT_TRUE(swaps(Scalar<int>(context), Scalar<int>(context)));
  EXPECT_TRUE(swaps(Stencil(u), Stencil(v)));
  EXPECT_TRUE(swaps(MatrixBuilder<float>(context, 1, 1), MatrixBuilder<float>(context, 1, 1)));
  EXPECT_TRUE(swaps(std::move(tree), Tree<1>()));
}

TEST_F(Handles, WhatABranchRebindsCannotBeUsedAfterIt) {
  const auto then_use = [&](const auto& branch) {
    return is_refused([&] {
      Array<int> u = a;
      branch(u);
      u[0] = 1;
    });
  };
  EXPECT_TRUE(then_use([&](auto& u) { if_(c[0] > 0, [&] { u = b; }); }));
  EXPECT_TRUE(then_use([&](auto& u) { if_(c[0] > 0, [&] { u = b; }, [&] { u = a; }); }));
  EXPECT_TRUE(then_use([&](auto& u) { if_(c[0] > 0, [&] { u = b; }, [&] { u[0] = 2, u = b; }); }));
  EXPECT_TRUE(then_use([&](auto& u) { for_range(0, c[0], [&](Int) { u = b; }); }));
  EXPECT_TRUE(is_refused([&] {
    std::optional<Array<int>> u;
    if_(c[0] > 0, [&] { u = a; }, [&] { u = b; });
    (*u)[0] = 1;
  }));

  Array<int> captured = a;
  EXPECT_TRUE(is_refused([&] { if_(c[0] > 0, [&] { captured = b; }); }));
}

TEST_F(Handles, AJumpMayNotSkipTheSwapBack) {
  EXPECT_TRUE(is_refused([&] {
    Array<int> u = a;
    Array<int> v = b;
    for_range(0, 4, [&](Int step) {
      u[0] += 1;
      std::swap(u, v);
      if_(step == 1, [] { continue_(); });
      std::swap(u, v);
    });
  }));
}

TEST_F(Handles, ASwapThatIsUndoneOrUnrolledRuns) {
  Array<int> u = a;
  Array<int> v = b;
  const auto step = [&] {
    v[0] = u[0] + 1;
    std::swap(u, v);
  };
  run([&] { for_range(0, 5, [&](Int) { step(), step(); }); });
  EXPECT_THAT(values(), ElementsAre(10, 9, 0));
  run([&] {
    for (int count = 0; count < 3; ++count) step();
  });
  EXPECT_EQ(u.read(0), 13);
}

TEST_F(Handles, ABodyMayRebindItsOwnHandles) {
  run([&] {
    for_range(0, 4, [&](Int step) {
      std::vector<Array<int>> own;
      for (const Array<int>& each : {a, b, c}) own.push_back(each);
      if_(step == 0, [] { continue_(); });
      std::swap(own[0], own[2]);
      own[0][0] += 1;
    });
  });
  EXPECT_THAT(values(), ElementsAre(0, 0, 3));
}

TEST_F(Handles, AnOuterHandleMayBeAssignedBeforeEachUse) {
  Array<int> scratch;
  run([&] {
    Array<int> u = c;
    for_range(0, 3, [&](Int) {
      for (const Array<int>& each : {a, b}) scratch = u = each, scratch[0] += 1, u[0] += 10;
    });
    if_(a[0] > 0, [&] { u = c; }, [&] { u = c; });
    for_range(0, 2, [&](Int) { u[0] += 1, u = a, u[0] += 100, u = c; });
  });
  EXPECT_THAT(values(), ElementsAre(233, 33, 2));
}

}  // namespace
}  // namespace lacuna::testing
