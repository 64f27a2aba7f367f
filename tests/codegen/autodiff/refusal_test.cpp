#include <lacuna/numerics/scan.hpp>
#include <lacuna/runtime/trace/atomics.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/support/device_vector.hpp"

namespace lacuna::testing {
namespace {

class Refusal : public Gradients {
 protected:
  Refusal() {
    set_input({2, 3});
    x.grad().fill(9);
  }

  /// The action throws, and leaves `x` and its gradient alone.
  template <class E = UsageError, class... Phrases>
  void expect_refused(const Program& action, const Phrases&... phrases) {
    EXPECT_TRUE(throws<E>(action, phrases...));
    EXPECT_THAT(x.to_vector(), are_near({2, 3}));
    EXPECT_THAT(x.grad().to_vector(), are_near({9, 9}));
  }

  Array<double> y = differentiable({0, 0}, "y");
  Tape tape{context};
};

TEST_F(Refusal, BackwardBeforeRecord) {
  expect_refused([&] { tape.backward(loss); }, "needs a recording");
}

TEST_F(Refusal, ALossThatIsNotOneDifferentiableNumber) {
  const Scalar<int> count(context, {.name = "count"});
  const Scalar<double> plain(context, {.name = "plain"});
  const Scalar<Eigen::Vector2d> pair(context, {.differentiable = true});
  tape.record(launching([&] { count += 1, plain += x[0]; }));
  expect_refused([&] { tape.backward(count); }, "'count' cannot be a loss");
  expect_refused([&] { tape.backward(pair); }, "pass a Seed");
  expect_refused([&] { tape.backward(plain); }, "'plain'", "not differentiable");
  expect_refused([&] { tape.backward(loss); }, "'loss'", "did not write");
}

TEST_F(Refusal, DataThatCannotHaveTheDerivative) {
  expect_refused([&] { Array<int>(context, 2, {.differentiable = true}); }, "holds no float");
  expect_refused([&] { (void)Array<float>(context, 2).grad(); }, ".differentiable = true");
  const Layout<1> layout;
  expect_refused([&] { (void)layout.root().place<int>("n", {.differentiable = true}); }, "'n'", "holds no float");
  expect_refused([&] { (void)layout.root().place<float>("u", {.differentiable = true, .tangents = false}).tangent(); },
                 "'u' has no tangent");
}

TEST_F(Refusal, DataThatBecameDifferentiableAfterItWasRecorded) {
  const Array<double> late(context, 1, {.name = "late"});
  tape.record(launching([&] { loss += late[0] * x[0]; }));
  late.enable_gradients();
  expect_refused([&] { tape.backward(loss); }, "'late'", "record again");
}

TEST_F(Refusal, ASeedOfTheWrongShape) {
  tape.record([&] { y.assign(x); });
  expect_refused([&] { tape.backward({{y, Array<double>(context, 3)}}); }, "extents differ");
}

TEST_F(Refusal, ATreeThatWasDestroyed) {
  Layout<1> layout;
  const auto u = layout.root().dense(2).place<double>("u");
  Tree<1> tree = layout.finalize(context);
  tape.record(launching([&] { for_each(u, [&](Int i) { loss += u[i] * x[i]; }); }));
  tree.destroy();
  expect_refused([&] { tape.backward(loss); }, "field 'u'", "destroyed");
}

TEST_F(Refusal, ARecordingThatFailed) {
  const Program fault = awaited(context, launching([&] { loss += x[5]; }));
  expect_refused<KernelError>([&] { tape.record(fault); }, "index (5)");
  expect_refused([&] { tape.backward(loss); }, "needs a recording");
  tape.record([&] { EXPECT_THROW(fault(), KernelError); });
  expect_refused([&] { tape.backward(loss); }, "met an error");
}

TEST_F(Refusal, NestingThatHasNoMeaning) {
  const Program sum = [&] { weigh(x); };
  expect_refused([&] { tape.record([&] { Tape(context).record(sum); }); }, "do not nest");
  expect_refused([&] { tape.record([&] { forward_mode(context, sum); }); }, "record inside it");
  expect_refused([&] { forward_mode(context, [&] { forward_mode(context, sum); }); }, "only one");
  expect_refused([&] { tape.record([&] { weigh(x.grad()); }); }, "'x.grad'");
  expect_refused([&] { forward_mode(context, [&] { weigh(x.tangent()); }); }, "'x.tangent'");
  tape.record(sum);
  expect_refused([&] { forward_mode(context, [&] { tape.backward(loss); }); }, "same call");
}

TEST_F(Refusal, APathThroughDataWithNoGradientAndNoOther) {
  const Array<double> t(context, 2, {.name = "t"});
  const auto in_one_iteration = [&] { for_each(x, [&](Int i) { t[i] = 3 * x[i], loss += t[i]; }); };
  tape.record(launching(in_one_iteration));
  expect_refused([&] { tape.backward(loss); }, "array 't'");
  EXPECT_TRUE(throws<UsageError>([&] { slope(launching(in_one_iteration), {1, 0}); }, "array 't'"));

  const Program beside_the_path = [&] {
    run([&] { for_each(x, [&](Int i) { loss += t[i] * x[i], t[i] = x[i]; }); });
    t.fill(1);
    run([&] { for_each(x, [&](Int i) { loss += t[i] * x[i]; }); });
    t.fill(1);
  };
  t.fill(1);
  expect_gradient(beside_the_path, {2, 2});
}

TEST_F(Refusal, APathThroughAScan) {
  const Program program = [&] { exclusive_scan(x, y), weigh(y); };
  tape.record(program);
  expect_refused([&] { tape.backward(loss); }, "has to come through a scan");
  EXPECT_TRUE(throws<UsageError>([&] { slope(program, {1, 0}); }, "has to come through a scan"));
}

TEST_F(Refusal, TwoArraysOnOneMemory) {
  DeviceVector<double> memory(context, std::vector{0.0, 0.0});
  const auto borrow = [&] {
    return Array<double>::borrow(context, memory.data(), 2, sizeof(double), {.differentiable = true});
  };
  expect_refused([&] { tape.record([&] { borrow().assign(x), weigh(borrow()); }); }, "borrow the same memory");
}

TEST_F(Refusal, ARaceThatTheIndicesShow) {
  expect_refused([&] { tape.record(launching([&] { for_each(y, [&](Int i) { y[i] = y[i + 1] * x[i]; }); })); },
                 "kernel 'test'", "array 'y'");
}

TEST_F(Refusal, StoresToOnePlaceFromSeveralIterations) {
  const auto store_if_above = [&](double limit) {
    return launching([&, limit] { for_each(x, [&](Int i) { if_(x[i] > limit, [&] { loss.value() = x[i]; }); }); });
  };
  expect_refused<KernelError>([&] { tape.record(store_if_above(0)); }, "kernel 'test'", "scalar 'loss'");
  EXPECT_THAT(gradient(store_if_above(2.5)), are_near({0, 1}));
}

TEST_F(Refusal, StoresAndProductsThatMeetAtAComputedIndex) {
  const Array<int> to(context, 2);
  for (const bool multiplies : {false, true}) {
    const Program program = [&] {
      y.fill(1);
      run([&] { for_each(x, [&](Int i) { multiplies ? y[to[i]] *= x[i] : y[to[i]] = x[i]; }); });
      run([&] { loss += y[0] + 2 * y[1]; });
    };
    to.assign(std::vector{1, 1});
    x.grad().fill(9);
    expect_refused<KernelError>([&] { gradient(program); }, "kernel 'test'", "array 'y'", "at (1)");
    to.assign(std::vector{1, 0});
    EXPECT_THAT(gradient(program), are_near({2, 1}));
  }
}

TEST_F(Refusal, AFetchOfDifferentiableFloatsButNotOfASlot) {
  const auto running_sum = [&] { for_each(x, [&](Int i) { y[i] = fetch_add(loss.value(), x[i]); }); };
  expect_refused([&] { tape.record(launching(running_sum)); }, "scalar 'loss'", "no derivative");

  const Scalar<int> count(context);
  const Program compact = [&] {
    count.write(0);
    run([&] { for_each(x, [&](Int i) { y[fetch_add(count.value(), 1)] = (i + 1) * x[i]; }); });
    run([&] { loss += y[0] + y[1]; });
  };
  EXPECT_THAT(gradient(compact), are_near({1, 2}));
}

TEST_F(Refusal, ValidationChecksALoopThatWasDeclaredIndependent) {
  const Array<int> from(context, std::vector{0, 1});
  const Array<int> to(context, std::vector{0, 1});
  const Program program = [&] {
    y.assign(x);
    run([&] { for_each(x, [&](Int i) { y[to[i]] = y[from[i]] * x[i]; }, {.independent = true}); });
    run([&] { loss += y[0] + y[1]; });
  };
  from.assign(std::vector{1, 1});
  expect_refused<KernelError>([&] { gradient(program, {.validate = true}); }, "kernel 'test'", "array 'y'", "at (1)");
  from.assign(std::vector{0, 1});
  EXPECT_THAT(gradient(program, {.validate = true}), are_near({4, 6}));
}

TEST_F(Refusal, AMaximumOfWhatItsLoopWrites) {
  const auto body = [&] { for_each(y, [&](Int i) { y[i] += x[i], atomic_max(loss, y[i]); }); };
  expect_refused([&] { tape.record(launching(body)); }, "kernel 'test'", "array 'y'", "second loop");
}

TEST(TapeOverTheMemoryLimit, StopsBeforeTheLaunchThatItCannotUndo) {
  constexpr int count = 1 << 16;
  TestContext context({.memory_limit = 16 << 20});
  Layout<1> layout;
  const auto u = layout.root().dense(count).place<double>("u", {.differentiable = true});
  const Tree<1> tree = layout.finalize(context);
  const Array<double> a(context, count, {.differentiable = true});
  const auto expect_stop = [&](const auto& data) {
    const auto step =
        kernel(context, "step", [&] { for_each(data, [&](Int i) { data[i] += 1 + 1e-300 * sin(data[i]); }); });
    int steps = 0;
    Tape tape(context);
    const auto run = [&] {
      for (; steps < 100; ++steps) step();
    };
    EXPECT_TRUE(throws<MemoryError>([&] { tape.record(run); }, "memory limit"));
    EXPECT_GT(steps, 10);
    EXPECT_EQ(data.read(count - 1), steps);
    EXPECT_EQ(tape.bytes_held(), 0);
  };
  expect_stop(u);
  expect_stop(a);
}

}  // namespace
}  // namespace lacuna::testing
