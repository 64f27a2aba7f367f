// What a graph refuses, as it is recorded and as it is run.
#include <optional>

#include <lacuna/runtime/graph/graph.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using ::testing::Each;

class GraphMisuse : public ::testing::Test {
 protected:
  template <class... Phrases>
  ::testing::AssertionResult refuses(std::initializer_list<std::pair<std::string_view, GraphValue>> arguments,
                                     const Phrases&... phrases) {
    return throws<UsageError>([&] { step.run(arguments); }, "graph 'step'", phrases...);
  }

  template <class... Phrases>
  ::testing::AssertionResult refuses_to_record(const std::function<void(Array<int>, Field<int, 1>)>& body,
                                               const Phrases&... phrases) {
    return throws<UsageError>([&] { return graph(context, "bad", {"x", "f"}, body); }, phrases...);
  }

  TestContext context;
  Layout<1> layout;
  Field<int, 1> u = layout.root().pointer(4).dense(4).place<int>("u");
  Tree<1> tree = layout.finalize(context);
  Array<int> a{context, 4};
  Array<int> b{context, 4};
  Graph step =
      graph(context, "step", {"from", "to", "count"}, [&](Array<int> from, Array<int> to, Argument<int> count) {
        kernel(context, "mark", [&] { to[0] = 1; })();
        kernel(context, "shift", [&] { parallel_for(count.value(), [&](Int i) { to[i + 1] = from[i] + u[i]; }); })();
      });
};

TEST_F(GraphMisuse, AMissingExtraOrRepeatedArgumentIsNamed) {
  EXPECT_TRUE(refuses({{"from", a}, {"count", 3}}, "'to'", "not given"));
  EXPECT_TRUE(refuses({{"from", a}, {"to", b}, {"count", 3}, {"rate", 1}}, "no argument 'rate'", "'from', 'to'"));
  EXPECT_TRUE(refuses({{"from", a}, {"to", b}, {"count", 3}, {"to", b}}, "'to'", "twice"));
  EXPECT_THAT(b.to_vector(), Each(0));
}

TEST_F(GraphMisuse, AMistypedArgumentIsNamed) {
  for (const GraphValue& wrong : std::initializer_list<GraphValue>{
           Array<float>(context, 4), Array<int, 2>(context, {2, 2}), Scalar<int>(context), u, 4}) {
    EXPECT_TRUE(refuses({{"from", wrong}, {"to", b}, {"count", 3}}, "'from'", "takes lacuna::Array<int, 1>"));
  }
  for (const GraphValue& wrong : std::initializer_list<GraphValue>{3.0, true, Eigen::Vector2i(1, 2), a}) {
    EXPECT_TRUE(refuses({{"from", a}, {"to", b}, {"count", wrong}}, "'count'", "takes int"));
  }
  for (const GraphValue& wrong : std::initializer_list<GraphValue>{INT64_MIN, UINT32_MAX, UINT64_MAX}) {
    EXPECT_TRUE(refuses({{"from", a}, {"to", b}, {"count", wrong}}, "'count'", "does not fit"));
  }
}

TEST_F(GraphMisuse, AnEmptyOrForeignArgumentIsNamed) {
  TestContext other;
  EXPECT_TRUE(refuses({{"from", Array<int>()}, {"to", b}, {"count", 3}}, "'from'", "empty"));
  EXPECT_TRUE(refuses({{"from", Array<int>(other, 4)}, {"to", b}, {"count", 3}}, "'from'", "another context"));
}

TEST_F(GraphMisuse, AliasingThatMakesARaceIsRefusedBeforeAnythingRuns) {
  step.run({{"from", a}, {"to", b}, {"count", 3}});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(refuses({{"from", a}, {"to", a}, {"count", 3}}, "'shift'", "another iteration"));
  }
  EXPECT_THAT(a.to_vector(), Each(0));
  step.run({{"from", b}, {"to", a}, {"count", 3}});
  EXPECT_THAT(a.to_vector(), ::testing::ElementsAre(1, 1, 0, 0));
}

TEST_F(GraphMisuse, ACapturedTreeIsFreedWhenDestroyedAndThenRefused) {
  step.run({{"from", a}, {"to", b}, {"count", 3}});
  const std::int64_t without_tree = context.statistics().bytes_held - tree.bytes_held();
  tree.destroy();
  EXPECT_EQ(context.statistics().bytes_held, without_tree);
  EXPECT_TRUE(refuses({{"from", b}, {"to", a}, {"count", 3}}, "field 'u'", "destroyed"));
  EXPECT_THAT(a.to_vector(), Each(0));
}

TEST_F(GraphMisuse, AGraphDoesNotKeepItsArguments) {
  step.run({{"from", a}, {"to", b}, {"count", 3}});  // a GPU's first launch takes some memory for good
  const std::int64_t before = context.statistics().bytes_held;
  step.run({{"from", Array<int>(context, 1000)}, {"to", b}, {"count", 3}});
  const auto overrun = [&] { step.run({{"from", Array<int>(context, 1000)}, {"to", b}, {"count", 9}}); };
  EXPECT_TRUE(throws<KernelError>(awaited(context, overrun)));
  EXPECT_EQ(context.statistics().bytes_held, before);
}

TEST_F(GraphMisuse, HostOperationsAreNotLeftOutSilently) {
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { a.fill(1); }, "fill", "part of a graph"));
  EXPECT_TRUE(refuses_to_record([&](auto x, auto) { x.assign(x); }, "assign", "part of a graph"));
  EXPECT_TRUE(refuses_to_record([&](auto, auto f) { (void)f.read(0); }, "read", "part of a graph"));
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { tree.clear(); }, "clear", "part of a graph"));
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { b = Array<int>(context, 1); }, "array", "part of a graph"));
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { (void)graph(context, "inner", {}, [] {}); }, "'inner'"));
  EXPECT_TRUE(
      refuses_to_record([&](auto, auto) { kernel(context, "one", [] { return Int(1); })(); }, "'one'", "Scalar"));
  a.fill(1);
  EXPECT_EQ(a.read(0), 1);
}

TEST_F(GraphMisuse, WhatOnlyARunKnowsCannotBeCompiledIn) {
  EXPECT_TRUE(refuses_to_record([](auto x, auto) { (void)x.size(); }, "'x'", "extent"));
  EXPECT_TRUE(refuses_to_record([](auto x, auto) { (void)x.size(0); }, "'x'", "extent"));
  EXPECT_TRUE(refuses_to_record([](auto, auto f) { (void)f.background(); }, "'f'", "graph"));
}

TEST_F(GraphMisuse, AStandInThatEscapesIsRefused) {
  std::optional<Argument<int>> number;
  (void)graph(context, "leak", {"x", "f", "n"}, [&](Array<int> x, Field<int, 1> f, Argument<int> n) {
    a = x;
    u = f;
    number = n;
  });
  const auto take = kernel(context, "take", [](Int) {});
  EXPECT_TRUE(throws<UsageError>([&] { a.fill(0); }, "'x'", "graph's lambda"));
  EXPECT_TRUE(throws<UsageError>([&] { u.write(0, 1); }, "'f'", "graph's lambda"));
  EXPECT_TRUE(throws<UsageError>([&] { take(*number); }, "'n'", "graph's lambda"));
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { take(*number); }, "'n'", "graph's lambda"));
  EXPECT_TRUE(refuses({{"from", b}, {"to", b}, {"count", *number}}, "'n'", "graph's lambda"));
}

TEST_F(GraphMisuse, NamesMustMatchTheParameters) {
  const auto body = [](Argument<int>, Argument<int>) {};
  EXPECT_TRUE(throws<UsageError>([&] { return graph(context, "g", {"n"}, body); }, "'g'", "names 1", "takes 2"));
  EXPECT_TRUE(
      throws<UsageError>([&] { return graph(context, "g", {"n", "n"}, body); }, "'g'", "two arguments named 'n'"));
}

TEST_F(GraphMisuse, AGraphStaysInItsContextAndOutOfKernels) {
  std::optional<TestContext> other(std::in_place);
  const Graph foreign = graph(*other, "foreign", {}, [] {});
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { kernel(*other, "k", [] {})(); }, "'k'", "different contexts"));
  EXPECT_TRUE(refuses_to_record([&](auto, auto) { foreign.run(); }, "'foreign'", "different contexts"));
  EXPECT_TRUE(throws<UsageError>(kernel(context, "k", [&] { foreign.run(); }), "'foreign'", "inside kernel 'k'"));
  other.reset();
  EXPECT_TRUE(throws<UsageError>([&] { foreign.run(); }, "'foreign'", "context was destroyed"));
  EXPECT_TRUE(throws<UsageError>([] { Graph().run(); }, "empty Graph"));
}

}  // namespace
}  // namespace lacuna::testing
