// A context keeps a bounded amount of compiled code.
#include <fstream>
#include <thread>

#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/simulator.hpp"

namespace lacuna::testing {
namespace {

class Eviction : public ::testing::Test {
 protected:
  static constexpr int limit = 3;

  /// Each count is a kernel of its own.
  int count_to(int count) {
    return kernel(context, "count", [count](Int total) {
      for (int n = 0; n < count; ++n) total += 1;
      return total;
    })(0);
  }

  void flood() {
    for (int n = 0; n < 2 * limit; ++n, ++last_count) ASSERT_EQ(count_to(last_count), last_count);
  }

  [[nodiscard]] std::int64_t compiles() const { return context.statistics().kernels_compiled; }

  TestContext context{{.kernel_limit = limit}};
  int last_count = 10;
};

/// Modules on the simulator, and otherwise the bytes of code that belongs to no file.
std::int64_t loaded_code() {
  if (on_simulator()) return simulator_counters().modules_loaded - simulator_counters().modules_unloaded;
  std::ifstream maps("/proc/self/maps");
  std::int64_t bytes = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" r-xp 00000000 00:00 0") == std::string::npos) continue;
    bytes += static_cast<std::int64_t>(std::stoull(line.substr(line.find('-') + 1), nullptr, 16) -
                                       std::stoull(line, nullptr, 16));
  }
  return bytes;
}

TEST_F(Eviction, TakesTheKernelThatWasUsedLongestAgo) {
  for (const int count : {1, 2, 3, 4, 1, 5, 1, 3, 4}) ASSERT_EQ(count_to(count), count);
  EXPECT_EQ(compiles(), 5);
  EXPECT_EQ(count_to(2), 2);
  EXPECT_EQ(compiles(), 6);
  EXPECT_TRUE(throws<UsageError>([] { Context({.kernel_limit = 0}); }, "kernel_limit"));
}

TEST_F(Eviction, UnloadsTheCodeOfKernelsAndOfTheirDerivatives) {
  if (on_cuda() && !on_simulator()) GTEST_SKIP() << "only the simulator counts its modules";
  const Scalar<double> x(context, {.differentiable = true});
  const Scalar<double> loss(context, {.differentiable = true});
  x.write(1);
  const auto differentiate_power = [&](int power) {
    Tape tape(context);
    tape.record([&] {
      kernel(context, "power", [&] {
        Double product = 1.0;
        for (int n = 0; n < power; ++n) product *= x.value();
        loss.value() = product;
      })();
    });
    tape.backward(loss);
    ASSERT_EQ(x.grad().read(), power);
  };
  differentiate_power(1);
  flood();
  const std::int64_t loaded = loaded_code();
  ASSERT_GT(loaded, 0);
  for (int power = 2; power < 10; ++power) differentiate_power(power);
  flood();
  EXPECT_LE(loaded_code(), loaded);
}

TEST_F(Eviction, SparesWhatAGraphOrATapeHolds) {
  const Array<double> x(context, std::vector{3.0}, {.differentiable = true});
  const Scalar<double> loss(context, {.differentiable = true});
  const auto square = kernel(context, "square", [&] { for_each(x, [&](Int i) { loss += x[i] * x[i]; }); });
  const Scalar<int> runs(context);
  const Graph twice = graph(context, "twice", {}, [&] {
    kernel(context, "add", [&] { runs += 1; })();
    kernel(context, "double", [&] { runs.value() = 2 * runs.value(); })();
  });
  twice.run({});
  Tape tape(context);
  tape.record([&] { square(); });
  flood();
  tape.backward(loss);
  flood();

  const std::int64_t before = compiles();
  twice.run({});
  tape.backward(loss);
  EXPECT_EQ(compiles(), before);
  EXPECT_EQ(runs.read(), 6);
  EXPECT_EQ(x.grad().read(0), 6);
}

TEST_F(Eviction, AGraphComesBackToArgumentsWhoseCodeIsGone) {
  const auto add = kernel(context, "add", [](const Array<int>& a, const Array<int>& b) { a[0] += b[0]; });
  const Graph both = graph(context, "both", {"a", "b"}, [&](const Array<int>& a, const Array<int>& b) {
    add(a, b);
    add(b, a);
  });
  const Array<int> a(context, std::vector{1});
  const Array<int> b(context, std::vector{1});
  const Array<int> alone(context, std::vector{1});
  for (int round = 0; round < 2; ++round) {
    both.run({{"a", a}, {"b", b}});
    both.run({{"a", alone}, {"b", alone}});
    flood();
  }
  EXPECT_EQ(a.read(0), 5);
  EXPECT_EQ(b.read(0), 8);
  EXPECT_EQ(alone.read(0), 16);
}

TEST_F(Eviction, AGraphAndATapeMayOutliveTheirCode) {
  std::optional<TestContext> brief(std::in_place);
  const Scalar<double> x(*brief, {.differentiable = true});
  const auto halve = kernel(*brief, "halve", [&] { x.value() = x.value() / 2; });
  const Graph once = graph(*brief, "once", {}, [&] { halve(); });
  once.run({});
  Tape tape(*brief);
  tape.record([&] { halve(); });
  brief.reset();
  EXPECT_TRUE(throws<UsageError>([&] { once.run({}); }, "destroyed"));
}

TEST_F(Eviction, LeavesTheKernelsOfOtherThreadsRunning) {
  const auto work = [&](int first) {
    for (int n = 0; n < 12; ++n) EXPECT_EQ(count_to(first + n % 6), first + n % 6);
  };
  const std::jthread other(work, 1);
  work(4);
}

TEST_F(Eviction, ACapturedStepStaysAParameterWhereverItIsUsed) {
  constexpr int steps = 12;
  const Array<double, 2> x(context, {steps + 1, 16}, {.differentiable = true});
  const Array<double> flat(context, 16 * (steps + 1));
  Layout<2> layout;
  const auto u = layout.root().hash().bitmasked(4).place<double>("u");
  const Tree<2> tree = layout.finalize(context);
  const std::function<void(int)> bodies[] = {
      [&](int t) { parallel_for(1, 15, [&](Int i) { x(t + 1, i) = x(t, i - 1) - x(t, i + 1); }); },
      [&](int t) { parallel_for(16, [&](Int i) { x((t + 1) % 3, i) = x(t % 3, 15 - i) + t; }); },
      [&](int t) { parallel_for(16, [&](Int i) { flat[16 * (t + 1) + i] = flat[16 * t + (i + 1) % 16]; }); },
      [&](int t) { parallel_for(t + 1, [&](Int i) { flat[i + t + 1] = flat[i] / (t + 1); }); },
      [&](int t) { parallel_for(16, [&](Int i) { u(t + 1, i) = u(t, i + 1) + 1; }); },
      [&](int t) {
        parallel_for(16, [&](Int i) { if_(is_active(u.node(), Index<2>(t, i)), [&] { u(t + 1, i) = 1; }); });
      }};
  for (const auto& body : bodies) {
    const std::int64_t before = compiles();
    for (int t = 0; t < steps; ++t) kernel(context, "step", [&] { body(t); })();
    EXPECT_LE(compiles() - before, 4) << &body - bodies;
  }
  context.synchronize();
}

}  // namespace
}  // namespace lacuna::testing
