// Arguments, captures and the cache of compiled code.
#include <thread>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

class Launches : public ::testing::Test {
 protected:
  [[nodiscard]] std::int64_t compiled() const { return context.statistics().kernels_compiled; }

  TestContext context;
};

TEST_F(Launches, CapturesAreNeverStale) {
  const Array<float> first(context, 3);
  Array<float> target = first;
  float value = 1;
  const auto fill = kernel(context, "fill", [&] { for_each(target, [&](Int i) { target[i] = value; }); });
  fill();
  target = Array<float>(context, 20);
  value = 2;
  fill();
  EXPECT_THAT(first.to_vector(), Each(1));
  EXPECT_THAT(target.to_vector(), Each(2));
}

TEST_F(Launches, ANewSizeNeedsNoNewCompile) {
  const Scalar<int> count(context);
  const auto walk = kernel(context, "walk", [&](const Array<int>& x) {
    count.value() = 0;
    for_range(0, x.extent(0) - 1, [&](Int) { count += 1; });
  });
  walk(Array<int>(context, 5));
  EXPECT_EQ(count.read(), 4);
  walk(Array<int>(context, 9));
  EXPECT_EQ(count.read(), 8);
  EXPECT_EQ(compiled(), 1);
}

TEST_F(Launches, ArgumentsAreNeverCompiledIn) {
  const Scalar<Eigen::Vector2d> out(context);
  const auto affine =
      kernel(context, "affine", [&](Matrix<double, 2, 2> a, Vector<double, 2> x, Double scale, Bool on) {
        if_(on, [&] { out.value() = scale * (a * x); });
      });
  for (int n = 0; n < 5; ++n) affine(Eigen::Matrix2d{{1, 2}, {3, 4}} * n, Eigen::Vector2d(1, n), n, n != 4);
  EXPECT_EQ(out.read(), Eigen::Vector2d(63, 135));
  EXPECT_EQ(compiled(), 1);
}

TEST_F(Launches, AGenericLambdaGetsTracedArguments) {
  const Scalar<float> out(context);
  const auto store = kernel(context, "store", [&](auto scale, auto x) { out.value() = scale * x.sum(); });
  store(2.0f, Eigen::Vector2f(1, 2));
  store(3.0f, Eigen::Vector2f(4, 5));
  EXPECT_EQ(out.read(), 27);
  EXPECT_EQ(compiled(), 1);
}

TEST_F(Launches, ACaptureThatKeepsChangingBecomesAParameter) {
  const Scalar<double> total(context);
  for (int step = 1; step <= 100; ++step) {
    kernel(context, "add", [&] { total += Double(0.5 * step) + Int(step); })();
  }
  EXPECT_EQ(total.read(), 1.5 * 5050);
  EXPECT_LE(compiled(), 4);
}

TEST_F(Launches, AStencilOffsetThatKeepsChangingStaysRight) {
  Layout<1> layout;
  const auto cells = layout.root().pointer(8).dense(8);
  const auto u = cells.place<int>("u");
  const auto v = cells.place<int>("v");
  const Tree<1> tree = layout.finalize(context);
  for (int i = 0; i < 64; ++i) u.write(i, i);
  for (int step = -9; step < 10; ++step) {
    kernel(context, "shift", [&] { for_each(u, [&](Int i) { v[i] = u[i + step]; }); })();
    ASSERT_EQ(v.read(30), 30 + step);
  }
}

TEST_F(Launches, AnAliasedArgumentGetsItsOwnCode) {
  const Array<int> a(context, 9);
  const Array<int> b(context, 9);
  const auto shift = kernel(context, "shift", [](Array<int> from, Array<int> to) {
    parallel_for(8, [&](Int i) { to[i + 1] = from[i] + 1; });
  });
  shift(a, b);
  EXPECT_TRUE(throws<UsageError>([&] { shift(a, a); }, "another iteration"));
}

TEST_F(Launches, TreesOfOneShapeShareCodeButNotBackgrounds) {
  const Scalar<int> out(context);
  const auto peek = kernel(context, "peek", [&](Field<int, 1> u) { out.value() = u[-1] + u[1]; });
  for (const int background : {1, 5}) {
    Layout<1> layout;
    const auto u = layout.root().pointer(2).dense(2).place<int>("u", {.background = background});
    const Tree<1> tree = layout.finalize(context);
    peek(u);
    EXPECT_EQ(out.read(), 2 * background);
  }
  EXPECT_EQ(compiled(), 1);
}

TEST_F(Launches, ThreadsCanShareAKernel) {
  const auto increment = kernel(context, "increment", [](Array<int> x) { for_each(x, [&](Int i) { x[i] += 1; }); });
  const std::array arrays{Array<int>(context, 100'000), Array<int>(context, 7), Array<int>(context, 1000)};
  {
    std::vector<std::jthread> threads;
    threads.reserve(arrays.size());
    for (const Array<int>& x : arrays) {
      threads.emplace_back([&] {
        for (int launch = 0; launch < 200; ++launch) increment(x);
      });
    }
  }
  for (const Array<int>& x : arrays) EXPECT_THAT(x.to_vector(), Each(200));
  EXPECT_EQ(compiled(), 1);
}

TEST_F(Launches, AListingShowsTheDevicesCodeAndRunsNothing) {
  const Array<float> x(context, 8, {.name = "angles"});
  const auto wave = kernel(context, "wave", [&] { for_each(x, [&](Int i) { x[i] = cos(x[i]) * 2.0f; }); });
  EXPECT_THAT(wave.listing(Listing::ir), ::testing::AllOf(HasSubstr("'angles'"), HasSubstr("f32 = cos %")));
  EXPECT_THAT(wave.listing(Listing::llvm),
              ::testing::ContainsRegex(on_cuda() ? "fmul float" : "fmul <(8|16) x float>"));
  EXPECT_THAT(wave.listing(Listing::assembly), HasSubstr(on_cuda() ? ".entry task_0" : "Sleef_"));
  EXPECT_THAT(x.to_vector(), Each(0));
}

}  // namespace
}  // namespace lacuna::testing
