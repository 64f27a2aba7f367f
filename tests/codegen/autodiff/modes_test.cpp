#include "tests/codegen/autodiff/fixture.hpp"

namespace lacuna::testing {
namespace {

class Modes : public Gradients {
 protected:
  Modes() {
    u = layout.root().pointer(4).bitmasked(4).place<double>("u", {.differentiable = true});
    tree = layout.finalize(context);
    for (const int i : {3, 4}) u.write(i, i);
    set_input({2, 3});
  }

  void square_all() {
    run([&] {
      for_each(x, [&](Int i) { x[i] *= x[i]; });
      for_each(u, [&](Int i) { u[i] *= u[i]; });
    });
  }

  void add_up() {
    run([&] {
      for_each(x, [&](Int i) { loss += x[i]; });
      for_each(u, [&](Int i) { loss += u[i]; });
    });
  }

  Layout<1> layout;
  Field<double, 1> u;
  Tree<1> tree;
  Tape tape{context};
};

TEST_F(Modes, BackwardStartsFromZeroAndLeavesTheData) {
  x.grad().fill(100);
  u.grad().fill(100);
  tape.record([&] { square_all(), add_up(); });
  for (int pass = 0; pass < 2; ++pass) {
    tape.backward(loss);
    EXPECT_THAT(x.grad().to_vector(), are_near({4, 6}));
    EXPECT_EQ(u.grad().read(4), 8);
    EXPECT_THAT(x.to_vector(), are_near({4, 9}));
    EXPECT_EQ(u.read(4), 16);
    EXPECT_EQ(loss.read(), 38);
  }
}

TEST_F(Modes, AccumulatingDoesNotTakeOldGradientsForSeeds) {
  tape.record([&] { square_all(), add_up(); });
  tape.backward(loss);
  tape.backward(loss, {.accumulate = true});
  EXPECT_THAT(x.grad().to_vector(), are_near({8, 12}));
  EXPECT_EQ(u.grad().read(4), 16);
  clear_gradients(context);
  EXPECT_THAT(x.grad().to_vector(), are_near({0, 0}));
  EXPECT_EQ(u.grad().read(4), 0);
}

TEST_F(Modes, SeedsOnAnyOutputs) {
  Layout<1> other;
  const auto pull = other.root().dense(16).place<double>("pull");
  const Tree<1> dense = other.finalize(context);
  pull.fill(10);
  tape.record([&] { square_all(), add_up(); });
  tape.backward({{x, Array<double>(context, Numbers{1, 2})}, {u, pull}, {loss, 0.5}, {loss, 0.25}});
  EXPECT_THAT(x.grad().to_vector(), are_near({4 * 1.75, 6 * 2.75}));
  EXPECT_EQ(u.grad().read(3), 6 * 10.75);
  EXPECT_EQ(tree.active_count(u.node()), 2);
}

TEST_F(Modes, AGradientCanBeItsOwnSeed) {
  tape.record([&] { square_all(); });
  x.grad().fill(2);
  u.grad().fill(3);
  tape.backward({{x, x.grad()}, {u, u.grad()}});
  EXPECT_THAT(x.grad().to_vector(), are_near({8, 12}));
  EXPECT_EQ(u.grad().read(3), 18);
}

TEST_F(Modes, LaterChangesToATreeDoNotReachTheGradient) {
  tape.record(launching([&] { for_each(u, [&](Int i) { loss += u[i] * u[i] * x[0]; }); }));
  u.write(3, 50);
  u.write(12, 60);
  square_all();
  tape.backward(loss);
  EXPECT_EQ(x.grad().read(0), 25);
  EXPECT_EQ(u.grad().read(3), 12);
  EXPECT_EQ(u.grad().read(12), 0);
  EXPECT_EQ(u.read(12), 3600);
}

TEST_F(Modes, TwoTapesShareData) {
  Tape second(context);
  tape.record([&] { square_all(), add_up(); });
  second.record([&] { square_all(), add_up(); });
  tape.backward(loss);
  EXPECT_EQ(u.grad().read(3), 6);
  second.backward(loss);
  EXPECT_EQ(u.grad().read(3), 18);
  EXPECT_EQ(u.read(3), 81);
}

TEST_F(Modes, AnAdjointByHand) {
  const Array<double> y = differentiable({0, 0});
  const auto cube =
      kernel(context, "cube", [&](Double k) { for_each(x, [&](Int i) { y[i] = k * x[i] * x[i] * x[i]; }); });
  x.grad().fill(1);
  y.grad().assign(Numbers{1, 2});
  cube.adjoint(2.0);
  EXPECT_THAT(x.grad().to_vector(), are_near({25, 109}));
  EXPECT_THAT(y.grad().to_vector(), are_near({0, 0}));
  EXPECT_THAT(y.to_vector(), are_near({0, 0}));
}

TEST_F(Modes, TheAdjointOfSeveralLoopsByHand) {
  loss.grad().write(1);
  const auto twice = kernel(context, "twice", [&] {
    for_each(u, [&](Int i) { u[i] *= u[i]; });
    u[9] = u[3] * x[0];
    for_each(u, [&](Int i) { loss += u[i] * u[i]; });
  });
  twice.adjoint();
  EXPECT_EQ(u.grad().read(3), 4 * 27 * (1 + 4));
  EXPECT_EQ(x.grad().read(0), 2 * 2 * 81);
  EXPECT_EQ(u.read(3), 3);
  EXPECT_EQ(tree.active_count(u.node()), 2);
  EXPECT_EQ(loss.read(), 0);
}

TEST_F(Modes, ForwardModeTakesSeveralSeedsAndConsumesThem) {
  const Scalar<Eigen::Vector2d> w(context, {.differentiable = true});
  w.write({1, 2});
  const Program program = [&] { add_up(), run([&] { loss += w.value().squaredNorm(); }); };
  x.tangent().write(1, 10);
  u.tangent().write(4, 100);
  w.tangent().write({0, 1});
  forward_mode(context, program);
  EXPECT_EQ(loss.tangent().read(), 114);

  u.tangent().write(3, 1000);
  x.tangent().write(0, 1);
  forward_mode(context, program);
  EXPECT_EQ(loss.tangent().read(), 1001);
  EXPECT_TRUE(throws<UsageError>([&] { forward_mode(context, program); }, "no seed"));
  EXPECT_EQ(loss.tangent().read(), 0);
}

TEST_F(Modes, AResultCanBeMadeIntoTheNextSeed) {
  x.tangent().fill(1);
  forward_mode(context, [&] { square_all(); });
  run([&] { for_each(x, [&](Int i) { x.tangent()[i] *= 0.5; }); });
  forward_mode(context, [&] { add_up(); });
  EXPECT_EQ(loss.tangent().read(), 5);
}

TEST_F(Modes, SecondDerivativesByAField) {
  u.tangent().write(4, 1);
  forward_mode(context, [&] {
    tape.record([&] { square_all(), square_all(), add_up(); });
    tape.backward(loss);
  });
  EXPECT_EQ(u.grad().tangent().read(4), 12 * 16);
  EXPECT_EQ(u.grad().tangent().read(3), 0);
}

TEST_F(Modes, TheCheckFindsAWrongGradientAndPutsEverythingBack) {
  const Program program = [&] {
    square_all();
    u.write(13, 1);
    run([&] { loss += x[0] * stop_gradient(x[1]); });
    add_up();
  };
  x.grad().fill(7);
  u.grad().fill(8);
  const GradientReport report = check_gradients(context, program, loss, {u, x});
  EXPECT_FALSE(report.ok());
  EXPECT_TRUE(report.inputs[0].ok);
  EXPECT_THAT(report.table(), ::testing::ContainsRegex("FAILED.*array 'x'"));
  EXPECT_THAT(x.to_vector(), are_near({2, 3}));
  EXPECT_THAT(x.grad().to_vector(), are_near({7, 7}));
  EXPECT_EQ(u.read(3), 3);
  EXPECT_EQ(u.grad().read(3), 8);
  EXPECT_EQ(tree.active_count(u.node()), 2);
  EXPECT_EQ(loss.read(), 0);
}

TEST_F(Modes, TheCheckWorksInSinglePrecision) {
  const Array<float> a(context, std::vector{0.5F, 1.5F, 2.5F}, {.differentiable = true});
  const Scalar<float> sum(context, {.differentiable = true});
  const auto check = [&](float hidden) {
    const auto body = [&] { for_each(a, [&](Int i) { sum += sin(a[i]) + hidden * stop_gradient(a[i]); }); };
    return check_gradients(context, launching(body), sum, {a}).ok();
  };
  EXPECT_TRUE(check(0));
  EXPECT_FALSE(check(0.1F));
}

}  // namespace
}  // namespace lacuna::testing
