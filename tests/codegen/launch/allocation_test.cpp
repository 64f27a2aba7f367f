// Warm launches and graphs allocate nothing.
#include <lacuna/runtime/graph/graph.hpp>
#include <lacuna/runtime/launch/profile.hpp>

#include "core/timeline.hpp"
#include "tests/codegen/every_execution.hpp"
#include "tests/support/allocations.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

TEST(Allocations, AWarmGraphMakesNoneWhicheverArgumentsItHasSeen) {
  constexpr int cells = 1 << 18;  // enough for several threads
  TestContext context;
  Layout<1> layout;
  const auto leaf = layout.root().pointer(cells / 64).bitmasked(64);
  const auto u = leaf.place<float>("u");
  const auto v = leaf.place<float>("v");
  const Tree<1> tree = layout.finalize(context);
  kernel(context, "fill", [&] { parallel_for(cells, [&](Int i) { u[i] = 1.0f; }); })();

  const Scalar<double> sum(context);
  const Graph step = graph(context, "a graph with a long name", {"source", "target", "the weights of the stencil"},
                           [&](Field<float, 1> from, Field<float, 1> to, Argument<Eigen::Vector2f> weights) {
                             kernel(context, "a kernel with a long name", [&](Vector<float, 2> w) {
                               for_each(from, [&](Int i) { to[i] = w[0] * from[i] + w[1] * from[i + 1]; });
                             })(weights);
                             kernel(context, "sum", [&] {
                               sum.value() = 0.0;
                               for_each(to, [&](Int i) { sum += to[i]; });
                             })();
                           });
  const auto there_and_back = [&] {
    step.run({{"source", u}, {"target", v}, {"the weights of the stencil", Eigen::Vector2f(2, 0)}});
    step.run({{"source", v}, {"target", u}, {"the weights of the stencil", Eigen::Vector2d(1, 0)}});
  };
  EXPECT_GT(allocations_of(there_and_back), 0);
  EXPECT_EQ(allocations_of(there_and_back), 0);
  EXPECT_EQ(sum.read(), 4.0 * cells);
}

TEST(Allocations, AWarmLaunchMakesNoneEvenToReturnAValue) {
  TestContext context;
  const auto twice = kernel(context, "a kernel with a long name", [](Int x) { return 2 * x; });
  int result = 0;
  EXPECT_GT(allocations_of([&] { result = twice(1); }), 0);
  EXPECT_EQ(allocations_of([&] { result = twice(2); }), 0);
  EXPECT_EQ(result, 4);
}

TEST(Allocations, TheTimelineMakesNoneOnceItIsStarted) {
  TestContext context;
  const auto twice = kernel(context, "a kernel with a long name", [](Int x) { return 2 * x; });
  twice(1);
  start_timeline(context, 4);
  const auto work = [&] {
    const detail::ScopedTimer timer(detail::timeline_of(*detail::Internals::of(context)), detail::MatrixWork::assembly);
    for (int step = 0; step < 10; ++step) twice(step);
  };
  EXPECT_EQ(allocations_of(work), 0);
}

}  // namespace
}  // namespace lacuna::testing
