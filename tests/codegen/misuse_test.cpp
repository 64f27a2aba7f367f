// What is refused before a kernel runs.
#include <optional>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

// These do not compile, since each would be lost or would mean nothing.
template <class F>
concept CanWriteComponentOfCopy = requires(decltype(std::declval<F>()[0])& copy) { copy.x() = 1.0f; };
template <class F>
concept CanCallMutator = requires(F v, Int i) { v[i].setZero(); };
template <class F>
concept CanWriteThroughCopy = requires(decltype(std::declval<F>()[0])& copy) { copy = 1.0f; };
template <class F>
concept CanStoreFraction = requires(F x, Float value) { x[0] = value; };
template <class F>
concept CanIndexWithFloat = requires(F index) { detail::index_variable(index); };

static_assert(!std::is_constructible_v<bool, Bool>);
static_assert(!std::is_convertible_v<Float, Int> && std::is_convertible_v<Int, Float>);
static_assert(!std::is_assignable_v<Int, Int>, "assigning to a temporary");
static_assert(!CanWriteComponentOfCopy<Array<Eigen::Vector3f>> && !CanCallMutator<Array<Eigen::Vector3f>>);
static_assert(!CanWriteThroughCopy<Array<float>>);
static_assert(!CanStoreFraction<Array<int>> && CanStoreFraction<Array<double>>);
static_assert(!CanIndexWithFloat<Float> && CanIndexWithFloat<Int>);

class Misuse : public ::testing::Test {
 protected:
  /// Each refusal must also leave the context usable.
  template <class Body, class... Phrases>
  ::testing::AssertionResult refused(Body body, const Phrases&... phrases) {
    const auto result = throws<UsageError>([&] { kernel(context, "bad", body)(); }, phrases...);
    const Scalar<int> proof(context);
    kernel(context, "good", [&] { proof += 1; })();
    return proof.read() == 1 ? result : ::testing::AssertionFailure() << "the next kernel did not run";
  }

  TestContext context;
  Layout<1> layout;
  Field<int, 1> u = layout.root().pointer(4).dense(8).place<int>("u");
  Tree<1> tree = layout.finalize(context);
  Array<int> x{context, 8, {.name = "x"}};
};

TEST_F(Misuse, ATracedValueOutsideAKernel) {
  EXPECT_TRUE(throws<UsageError>([] { (void)Int(1); }, "outside a kernel"));
  EXPECT_TRUE(throws<UsageError>([&] { u[0] = 1; }, "outside a kernel"));
}

TEST_F(Misuse, ATracedValueFromAnotherLaunch) {
  std::optional<Int> kept;
  kernel(context, "first", [&] { kept.emplace(5); })();
  EXPECT_TRUE(refused([&] { x[0] = *kept; }, "kernel 'bad'", "another launch"));
}

TEST_F(Misuse, AVarAfterTheEndOfItsBranch) {
  const auto leak = [&] {
    std::optional<Int> kept;
    if_(x[0] > 0, [&] { kept.emplace(5); });
    x[1] = *kept;
  };
  EXPECT_TRUE(refused(leak, "after the end of the branch"));
}

TEST_F(Misuse, AHandleOfAnotherContext) {
  TestContext other;
  const Array<int> stranger(other, 4, {.name = "stranger"});
  EXPECT_TRUE(refused([&] { x[0] = stranger[0]; }, "'stranger'", "different contexts"));
}

TEST_F(Misuse, AFieldOfADestroyedTree) {
  tree.destroy();
  EXPECT_TRUE(refused([&] { u[0] = 1; }, "'u'", "destroyed"));
}

TEST_F(Misuse, AKernelOfADestroyedContext) {
  auto gone = std::make_unique<TestContext>();
  const auto late = kernel(*gone, "late", [] {});
  late();
  gone.reset();
  EXPECT_TRUE(throws<UsageError>(late, "kernel 'late'", "context was destroyed"));
}

TEST_F(Misuse, HostCallsInsideAKernel) {
  EXPECT_TRUE(refused([&] { (void)x.read(0); }, "read"));
  EXPECT_TRUE(refused([&] { tree.clear(); }, "Tree::clear"));
  EXPECT_TRUE(refused([&] { kernel(context, "inner", [] {})(); }, "'inner'", "inside kernel 'bad'"));
}

TEST_F(Misuse, AnExceptionWhileTracingRunsNothing) {
  const auto failing = kernel(context, "failing", [&] {
    x[0] = 1;
    for_each(x, [](Int) { throw std::range_error("from the host"); });
  });
  EXPECT_THROW(failing(), std::range_error);
  EXPECT_EQ(x.read(0), 0);
  kernel(context, "next", [&] { x[0] = 2; })();
  EXPECT_EQ(x.read(0), 2);
}

TEST_F(Misuse, AnExceptionCaughtInsideTheKernel) {
  const auto swallow = [&] {
    try {
      if_(x[0] > 0, [] { throw std::range_error(""); });
    } catch (const std::range_error&) {
      x[1] = 1;
    }
  };
  EXPECT_TRUE(refused(swallow, "exception left a branch"));
}

TEST_F(Misuse, AForEachInsideABranch) {
  EXPECT_TRUE(refused([&] { if_(x[0] > 0, [&] { for_each(u, [](Int) {}); }); }, "for_each over field 'u'"));
}

TEST_F(Misuse, AJumpWithNoLoopToLeave) {
  EXPECT_TRUE(refused([&] { if_(x[0] > 0, continue_); }, "not in the body of a loop"));
  EXPECT_TRUE(refused([&] { for_each(x, [](Int) { break_(); }); }, "cannot leave a parallel loop"));
}

TEST_F(Misuse, AnArgumentThatDoesNotFitItsParameter) {
  const auto narrow = kernel(context, "narrow", [](Var<std::uint8_t>) {});
  EXPECT_TRUE(throws<UsageError>([&] { narrow(256); }, "256", "does not fit"));
}

TEST_F(Misuse, ALoopThatReadsWhatOtherIterationsWrite) {
  EXPECT_TRUE(refused([&] { for_each(u, [&](Int i) { u[i] = u[i - 1]; }); }, "misuse_test.cpp:", "field 'u'", "read"));
  EXPECT_TRUE(refused([&] { for_each(x, [&](Int i) { x[i] -= x[0]; }); }, "'x'", "independent"));
  EXPECT_TRUE(refused([&] { for_each(x, [&](Int i) { x[i] = x[7 - i]; }); }, "'x'"));
  EXPECT_TRUE(refused([&] { for_each(x, [&](Int) { x[0] = x[0] + 1; }); }, "'x'"));
  EXPECT_TRUE(refused([&] { parallel_for(Box<2>{{0, 0}, {8, 8}}, [&](Int i, Int j) { x[i] = x[i] * j; }); }, "'x'"));
}

TEST_F(Misuse, AnOuterVarThatIsNotAReduction) {
  const auto with_outer = [&](auto change) {
    const auto body = [&] {
      Int outer = 1;
      for_each(x, [&](Int i) { change(outer, i); });
      u[0] = outer;
    };
    return refused(body, "not as a reduction");
  };
  EXPECT_TRUE(with_outer([](Int& outer, const Int& i) { outer = i; }));
  EXPECT_TRUE(with_outer([](Int& outer, const Int& i) { outer = i - outer; }));
  EXPECT_TRUE(with_outer([](Int& outer, const Int& i) { outer = max(outer + i, 0); }));
  EXPECT_TRUE(with_outer([](Int& outer, const Int&) { outer += outer; }));
  EXPECT_TRUE(with_outer([&](Int& outer, const Int& i) { x[i] = outer++; }));
}

}  // namespace
}  // namespace lacuna::testing
