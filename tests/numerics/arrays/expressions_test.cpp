// What lazy expressions give, and when they run.
#include <thread>

#include "tests/numerics/arrays/fixture.hpp"
#include "tests/support/device_vector.hpp"

struct Body {
  Eigen::Vector2f position;
  int kind;
};
LACUNA_STRUCT(Body, position, kind);

namespace lacuna::testing {
namespace {

using Eigen::Vector2f;
using Expressions = WholeArrays;

TEST_F(Expressions, ArraysCanBeMadeFromRules) {
  EXPECT_THAT(zeros<int>(context, 2).to_vector(), ElementsAre(0, 0));
  EXPECT_THAT((full<double, 2>(context, {1, 2}, 1.5).to_vector()), ElementsAre(1.5, 1.5));
  EXPECT_THAT(arange(context, 3).to_vector(), ElementsAre(0, 1, 2));
  EXPECT_THAT(arange(context, 5, -2, -3).to_vector(), ElementsAre(5, 2, -1));
  EXPECT_THAT(arange(context, 0.5F, 1.25F, 0.25F).to_vector(), ElementsAre(0.5, 0.75, 1));
  EXPECT_THAT(arange(context, -4).to_vector(), IsEmpty());
  EXPECT_THAT(linspace(context, 0.1, 0.7, 3).to_vector(), ElementsAre(0.1, DoubleNear(0.4, 1e-16), 0.7));
  EXPECT_THAT(linspace(context, 2.0, 3.0, 1).to_vector(), ElementsAre(2));
  EXPECT_TRUE(throws<UsageError>([&] { (void)arange(context, 0, 5, 0); }, "steps of 0"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)arange(context, 1e10); }, "2^31"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)linspace(context, 0.0, 1.0, -1); }, "negative"));
}

TEST_F(Expressions, OperatorsMeanWhatTheyDoInCpp) {
  const Array<int> n = of<int>({-7, 2, 12});
  EXPECT_THAT((-n / 2 + n % 5 * 10).to_vector(), ElementsAre(-17, 19, 14));
  EXPECT_THAT((((n << 2) ^ ~n) | ((n >> 1) & 1)).to_vector(), ElementsAre(-30, -11, -61));
  EXPECT_THAT(((n < 2 || n >= 12) && !(n == 12) && 1 != n).to_vector(), ElementsAre(true, false, false));
  EXPECT_THAT(select(n > 0 && n <= 2, n * 0.5, -1).to_vector(), ElementsAre(-1.0, 1.0, -1.0));
  EXPECT_THAT(cast<int>(n * 0.5).to_vector(), ElementsAre(-3, 1, 6));
  static_assert(std::same_as<decltype(of<float>({}) * 0.5), Array<float>>);
  static_assert(std::same_as<decltype(of<float>({}) * of<double>({})), Array<double>>);
}

TEST_F(Expressions, AWholeExpressionIsOneLaunchWithNoTemporary) {
  const Array<float> x(context, 10000);
  const std::int64_t held = context.statistics().bytes_held;
  const Array<float> y = sin(x) * exp(-x * x) + sqrt(x + 1);
  EXPECT_EQ(y.size(), 10000);
  EXPECT_EQ(context.statistics().bytes_held, held);
  EXPECT_EQ(launches(), 0);
  EXPECT_EQ(sum(y * 2).read(), 20000);
  EXPECT_EQ(launches(), 1);
  if (!on_cuda()) {
    EXPECT_LT(context.statistics().peak_bytes_held, held + 10000);
  }
}

TEST_F(Expressions, ANewLiteralOrSizeNeedsNoNewCompile) {
  for (int n = 1; n < 8; ++n) {
    EXPECT_EQ(sum(arange(context, n) * (n + 0.5) + n).read(), n * (n - 1) * (n + 0.5) / 2 + n * n);
  }
  EXPECT_EQ(context.statistics().kernels_compiled, 1);
}

TEST_F(Expressions, ChangingAnArrayDoesNotChangeAnExpression) {
  const Array<int> x = of<int>({1, 2});
  const Array<int> first = x * 10;
  x.write(0, 5);
  const Array<int> second = first + x;
  kernel(context, "overwrite", [&] { for_each(x, [&](Int i) { x[i] = 0; }); })();
  x += second;
  x.assign(x * x + first);
  EXPECT_THAT(first.to_vector(), ElementsAre(10, 20));
  EXPECT_THAT(second.to_vector(), ElementsAre(15, 22));
  EXPECT_THAT(x.to_vector(), ElementsAre(235, 504));

  const Array<int> third = first + 1;
  const Array<int> fourth = third + 1;
  third.fill(0);
  EXPECT_THAT(fourth.to_vector(), ElementsAre(12, 22));
}

TEST_F(Expressions, BorrowedMemoryIsReadAtOnce) {
  const DeviceVector<int> memory(context, {1, 2});
  const Array<int> doubled = 2 * Array<int>::borrow(context, memory.data(), 2);
  memory.write(0, 9);
  EXPECT_THAT(doubled.to_vector(), ElementsAre(2, 4));
}

TEST_F(Expressions, InPlaceOperatorsReachEveryAlias) {
  const Array<float> x = of<float>({1, 2});
  const Array<float> alias = x;  // NOLINT(performance-unnecessary-copy-initialization)
  x *= x;
  x -= 0.5;
  x /= sum(x);
  EXPECT_THAT(alias.to_vector(), ElementsAre(0.125, 0.875));
  EXPECT_TRUE(throws<UsageError>([&] { of<float>({1}) += x; }, "cannot put"));
}

TEST_F(Expressions, OneElementStandsForAll) {
  const Array<int, 2> grid(context, {2, 2});
  grid.assign(std::vector{1, 2, 3, 4});
  const Array<int> one = arange(context, 10, 11) * 2;
  EXPECT_THAT((grid * one - max(grid)).to_vector(), ElementsAre(16, 36, 56, 76));
  EXPECT_THAT((one + zeros<int>(context, 0)).to_vector(), IsEmpty());
  EXPECT_EQ((sum(grid) / 4.0).read(), 2.5);
}

TEST_F(Expressions, VectorsMatricesAndStructsAreElements) {
  const Array<Vector2f> v = of<Vector2f>({{1, 4}, {9, 16}});
  const Eigen::Matrix2f turn{{0, -1}, {1, 0}};
  EXPECT_THAT((turn * sqrt(v) * 2 + Vector2f(1, 1)).to_vector(), ElementsAre(Vector2f(-3, 3), Vector2f(-7, 7)));
  EXPECT_THAT((full(context, 2, turn) * v / of<float>({1, 2})).to_vector(),
              ElementsAre(Vector2f(-4, 1), Vector2f(-8, 4.5)));
  EXPECT_EQ(sum(v).read(), Vector2f(10, 20));
  EXPECT_EQ(dot(v, v).read(), 354);

  const Array<Body> bodies =
      map([](Vector<float, 2> position, Int kind) { return Struct<Body>{position, kind}; }, v, 7);
  const Array<Body> chosen = reverse(select(of<bool>({true, false}), bodies, Body{{-1, -1}, 3}));
  EXPECT_THAT(map([](const Struct<Body>& body) { return body.position.y() * body.kind; }, chosen).to_vector(),
              ElementsAre(-3, 28));
  EXPECT_EQ(gather(full(context, 4, Body{{5, 6}, 2}), of<int>({3})).read(0).position, Vector2f(5, 6));
}

TEST_F(Expressions, MapTracesLoopsAndReadsItsCapturesNow) {
  int goal = 1;
  const auto collatz = [&](Int n) {
    Int steps = 0;
    while_([&] { return n != goal; },
           [&] {
             n = select(n % 2 == 0, n / 2, 3 * n + 1);
             ++steps;
           });
    return steps;
  };
  const Array<int> steps = map(collatz, of<int>({0, 5, 26}) + 1);
  goal = 2;
  EXPECT_THAT(steps.to_vector(), ElementsAre(0, 8, 111));
}

TEST_F(Expressions, KernelsAndGraphsCanUseALazyArray) {
  const Array<int> squares = arange(context, 3) * arange(context, 3);
  const Array<int> out(context, 3);
  const auto add = kernel(context, "add", [&](Array<int> in) { for_each(in, [&](Int i) { out[i] += in[i]; }); });
  add(squares + 1);
  const Graph twice = graph(context, "twice", {"in"}, [&](Array<int> in) {
    add(in);
    add(squares);
  });
  twice.run({{"in", out * 10}});
  EXPECT_THAT(out.to_vector(), ElementsAre(11, 23, 59));
  EXPECT_TRUE(throws<UsageError>(kernel(context, "misuse", [&] { (void)(out + 1); }), "'+' on whole arrays",
                                 "inside a kernel"));
}

TEST_F(Expressions, ALongChainIsCutIntoAFewKernels) {
  const int steps = on_simulator() ? 2000 : 100000;
  Array<int> chain = of<int>({0, 1});
  Array<int> tree = chain;
  for (int step = 0; step < steps; ++step) {
    chain = chain + 3;
    tree = max(tree, tree);
  }
  EXPECT_THAT((chain + tree).to_vector(), ElementsAre(3 * steps, 3 * steps + 2));
  EXPECT_LT(launches(), steps / 50);
  EXPECT_LT(context.statistics().kernels_compiled, 8);
}

TEST_F(Expressions, ThreadsMayShareALazyArray) {
  const Array<int> shared = arange(context, 1000) * 2;
  std::array<int, 4> seen{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (int& each : seen) threads.emplace_back([&] { each = (shared + 1).read(7) + shared.read(999); });
  }
  EXPECT_THAT(seen, ::testing::Each(2013));
}

TEST_F(Expressions, BadOperandsAreErrors) {
  const Array<int> x(context, 3, {.name = "x"});
  EXPECT_TRUE(throws<UsageError>([&] { (void)(x + arange(context, 2)); }, "'+'", "'x' of 3", "of 2"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)(x + Array<int, 2>(context, {3, 2})); }, "3 x 2"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)(x + Array<int>()); }, "empty"));
  TestContext other;
  EXPECT_TRUE(throws<UsageError>([&] { (void)(x + arange(other, 3)); }, "different contexts"));
  const Array<int> quotient = 1 / x;
  EXPECT_TRUE(throws<KernelError>([&] { (void)quotient.to_vector(); }, "by zero"));
  if (!on_cuda()) {
    EXPECT_TRUE(throws<KernelError>([&] { (void)quotient.to_vector(); }, "by zero"));
  }
}

TEST_F(Expressions, ReductionsHaveTheirIdentitiesWhenEmpty) {
  const Array<float> none(context, 0);
  EXPECT_EQ(sum(none).read(), 0);
  EXPECT_EQ(product(none).read(), 1);
  EXPECT_EQ(min(none).read(), INFINITY);
  EXPECT_EQ(max(cast<int>(none)).read(), INT_MIN);
  EXPECT_TRUE(all(none > 0).read());
  EXPECT_FALSE(any(none > 0).read());
  EXPECT_THAT(reverse(prefix_sum(none)).to_vector(), IsEmpty());
  scatter(none, none, arange(context, 0));
  EXPECT_THAT(gather(none, arange(context, 0)).to_vector(), IsEmpty());
}

TEST_F(Expressions, ReductionsCoverEveryElement) {
  const Array<std::int64_t> n = arange<std::int64_t>(context, 1, 1501);
  EXPECT_EQ(sum(n).read(), 1500 * 1501 / 2);
  EXPECT_NEAR(product((n + 1.0) / n).read(), 1501, 1e-10);
  EXPECT_EQ(product(full<int, 3>(context, {2, 3, 5}, 2)).read(), 1 << 30);
  EXPECT_EQ(min(abs(n - 700) + 2).read(), 2);
  EXPECT_EQ(sum(full(context, 50000, 0.1F)).read(), static_cast<float>(50000 * double{0.1F}));
  EXPECT_EQ(count(n % 7 == 0).read(), 214);
  EXPECT_FALSE(all(n != 1500).read());
  EXPECT_TRUE(any(n == 1500).read());
  EXPECT_EQ(sum(full<std::uint8_t>(context, 3, 200)).read(), 600);
  EXPECT_TRUE(std::isnan(max(of<float>({1, NAN, 3})).read()));
  EXPECT_TRUE(all(prefix_sum(n) == n * (n + 1) / 2).read());
}

TEST_F(Expressions, IntegerReductionsNeverWrapUnnoticed) {
  const auto overflows = [&](const auto& reduce) {
    return throws<KernelError>(awaited(context, reduce), "wider type");
  };
  const Array<int> large = of<int>({INT_MAX, 1, -5});
  EXPECT_EQ(sum(large).read(), INT_MAX - 4);
  EXPECT_TRUE(overflows([&] { (void)prefix_sum(large); }));
  EXPECT_TRUE(overflows([&] { (void)sum(full<std::uint16_t>(context, 40'000, 60'000)); }));
  EXPECT_TRUE(overflows([&] { (void)sum(of<std::int64_t>({INT64_MIN, -1})); }));
  EXPECT_TRUE(overflows([&] { (void)product(full(context, 32, 2)); }));
  EXPECT_EQ(product(of<int>({INT_MAX, INT_MAX, 0})).read(), 0);
  EXPECT_TRUE(overflows([&] { (void)dot(of<int>({65'536}), of<int>({65'536})); }));
  EXPECT_EQ(dot(of<int>({65'536, 65'536}), of<int>({65'537, -65'536})).read(), 65'536);
  EXPECT_EQ(dot(of<std::uint8_t>({200, 3}), of<std::uint8_t>({200, 3})).read(), 40'009);
}

TEST_F(Expressions, ArangeStopsShortOfItsEnd) {
  EXPECT_EQ(arange<float>(context, 0, 1, 0.01F).size(), 100);
  EXPECT_EQ(arange<float>(context, 0, -1, -0.04F).size(), 25);
  EXPECT_EQ(arange<double>(context, 1, 1.3, 0.1).size(), 3);
}

TEST_F(Expressions, MasksHideBadIndices) {
  const Array<int> source(context, std::vector{10, 20, 30}, {.name = "source"});
  const Array<std::int64_t> places = of<std::int64_t>({2, -1, 0, std::int64_t{1} << 32});
  const Array<bool> inside = places >= 0 && places < 3;
  EXPECT_THAT(gather(source, places, inside).to_vector(), ElementsAre(30, 0, 10, 0));
  scatter(source, arange(context, 4), places, inside);
  scatter_add(source, 5, places, inside);
  EXPECT_THAT(source.to_vector(), ElementsAre(7, 20, 5));
  EXPECT_TRUE(throws<KernelError>([&] { (void)gather(source, places, places > 2).to_vector(); }, "'gather'"));
  EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { scatter(source, 1, of<int>({3})); }), "'source'", "(3)"));
  EXPECT_TRUE(
      throws<KernelError>(awaited(context, [&] { scatter_add(source, 1, of<int>({-1})); }), "'source'", "(-1)"));
}

TEST_F(Expressions, TheLastOfRepeatedIndicesWinsAndATargetCanBeItsOwnOperand) {
  const Array<int> target(context, 3);
  scatter(target, arange(context, 3000), arange(context, 3000) % 3);
  EXPECT_THAT(target.to_vector(), ElementsAre(2997, 2998, 2999));
  scatter(target, target, (target + 1) % 3);
  EXPECT_THAT(target.to_vector(), ElementsAre(2999, 2997, 2998));
  scatter_add(target, target - 2990, of<int>({1, 1, 0}));
  EXPECT_THAT(target.to_vector(), ElementsAre(3007, 3013, 2998));
}

}  // namespace
}  // namespace lacuna::testing
