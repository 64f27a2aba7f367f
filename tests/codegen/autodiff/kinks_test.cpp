// Smooth formulas that are built from kinked parts, exactly on their kinks.
#include <lacuna/numerics/decompositions.hpp>
#include <lacuna/runtime/trace/more_math.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/support/kinked_formulas.hpp"
#include "tests/support/seeds.hpp"

namespace lacuna::testing {
namespace {

Double square(const Double& value) { return value * value; }

class Kinks : public Gradients {
 protected:
  using Formula = std::function<Double(const Double&)>;

  Program adding(const Formula& formula) {
    return launching([this, formula] { loss += formula(x[0]); });
  }
};

TEST_F(Kinks, RandomIdentitiesChangeNoDerivative) {
  set_input({KinkedFormula<double>::ties.begin(), KinkedFormula<double>::ties.end()});
  for (int seed = 0; seed < seed_count(6); ++seed) {
    SCOPED_TRACE(seed);
    const auto program = [&](bool is_kinked) {
      return launching([=, this] { loss += KinkedFormula<double>(seed, is_kinked, {x[0], x[1], x[2]}).value(); });
    };
    expect_gradient(program(true), gradient(program(false)));
    EXPECT_THAT(hessian(program(true)), are_near(hessian(program(false))));
    EXPECT_THAT(hessian_times(program(true), {-1, 2, 0.5}), are_near(hessian_times(program(false), {-1, 2, 0.5})));
  }
}

TEST_F(Kinks, SmoothedAwayLeaveTheRightCurvature) {
  set_input({0});
  const std::vector<std::pair<Formula, double>> formulas{
      {[](const Double& x) { return square(max(x, -x)); }, 2},
      {[](const Double& x) { return max(x * x, 0.0); }, 2},
      {[](const Double& x) { return abs(x) * abs(-x); }, 2},
      {[](const Double& x) { return abs(cos(x) - 1); }, 1},
      {[](const Double& x) { return sqrt(x * x * x * x); }, 2},
      {[](const Double& x) { return square(hypot(x, 2 * x)); }, 10},
      {[](const Double& x) { return square(pow(x * x, 0.5)); }, 2},
      {[](const Double& x) { return x * x + pow(abs(x), 2.1); }, 2},
      {[](const Double& x) { return select(x * x * x > 0, x * x, 0.0) + select(x * x * x < 0, x * x, 0.0); }, 2},
      {[](const Double& x) { return 1 - clamp(cos(x), -1.0, 1.0); }, 1},
      {[](const Double& x) { return select(sqrt(x * x) > 0, square(sqrt(x * x)), 0.0); }, 2}};
  for (const auto& [formula, curvature] : formulas) {
    EXPECT_THAT(hessian_times(adding(formula), {-1}), are_near({-curvature}));
    EXPECT_THAT(x.grad().to_vector(), are_near({0}));
  }
}

TEST_F(Kinks, SmoothedAwayLeaveTheRightSlope) {
  set_input({0});
  const std::vector<Formula> identities{[](const Double& x) { return copysign(x, x); },
                                        [](const Double& x) { return copysign(x, x * x * x); },
                                        [](const Double& x) { return copysign(sqrt(x * x), x); },
                                        [](const Double& x) { return cbrt(x) * cbrt(x) * cbrt(x); },
                                        [](const Double& x) { return select(abs(x) > 0, x, 0.0); },
                                        [](const Double& x) { return select(cos(x) < 1, x, 0.0); },
                                        [](const Double& x) { return select(x == 0, 0.0, x); },
                                        [](const Double& x) { return clamp(x, 0.0, 0.0) + x; }};
  for (const Formula& formula : identities) expect_gradient(adding(formula), {1});
}

TEST_F(Kinks, AForceAlongAVanishingVectorHasItsSlope) {
  set_input({0, 0});
  using Force = std::function<Double(const Vector<double, 2>&, const Double&)>;
  const std::vector<Force> forces{
      [](const auto& v, const Double& n) { return (n - 5 * n * n) * normalized(v)[0]; },
      [](const auto& v, const Double& n) { return select(n > 0, (n - 5 * n * n) * v[0] / n, 0.0); },
      [](const auto& v, const Double& n) { return n * cos(atan2(v[1], v[0])); },
      [](const auto& v, const Double&) { return select(v.squaredNorm() > 0, v[0], 0.0); }};
  for (const Force& force : forces) {
    const auto value = [&] {
      const Vector<double, 2> v(x[0], x[1]);
      return force(v, v.norm());
    };
    expect_gradient(launching([&] { loss += value(); }), {1, 0});
    EXPECT_THAT(hessian_times(launching([&] { loss += square(value()); }), {1, 1}), are_near({2, 0}));
  }
}

TEST_F(Kinks, PartsThatAreAddedSeparatelyAreOneSum) {
  set_input({0, 0});
  const Program program = launching([&] {
    Double total;
    for_each(x, [&](Int i) {
      if_(x[i] > 0, [&] { total += x[i]; });
      if_(x[i] < 0, [&] { total += x[i]; });
      loss += max(max(x[i], 0.0), 0.0);
      loss += min(x[i], 0.0);
    });
    loss += 2 * total;
  });
  expect_gradient(program, {3, 3});
}

TEST_F(Kinks, TrueOnesKeepTheirConventions) {
  set_input({0, 0, 0, 0, 0, 0});
  const Program program = launching([&] {
    loss += max(max(x[0], x[1]), x[2]) + max(max(x[3], 0.0), 0.0) + select(x[4] > 0, 3 * x[4], x[4]) +
            select(x[5] > 0, 1.0, 0.0) * (1 + x[5]);
  });
  expect_gradient(program, {0.25, 0.25, 0.5, 0.25, 1, 0});
  (void)hessian_times(program, {1, 2, 3, 4, 5, 6});
  EXPECT_THAT(x.grad().to_vector(), are_near({0.25, 0.25, 0.5, 0.25, 1, 0}));
}

TEST_F(Kinks, PartsInSeveralKernelsChooseOnePiece) {
  set_input({0, 0, 1});
  const Array<double> negated = differentiable({0, 0, 0});
  const Array<double> tension = differentiable({0, 0, 0});
  const Array<double> compression = differentiable({0, 0, 0});
  const Program program = [&] {
    run([&] { for_each(x, [&](Int i) { negated[i] = -x[i]; }); });
    run([&] { for_each(x, [&](Int i) { tension[i] = max(x[i], 0.0); }); });
    run([&] {
      for_each(x, [&](Int i) { compression[i] = max(negated[i], 0.0); });
      for_each(x, [&](Int i) { loss += square(tension[i]) + square(compression[i]); });
    });
  };
  EXPECT_THAT(hessian_times(program, {1, -3, 2}), are_near({2, -6, 4}));
}

TEST_F(Kinks, ALaterLoopOfAKernelMeetsTheTiesThatAnEarlierOneMade) {
  set_input({3});
  const Array<double> moved = differentiable({1});
  const Program program = [&] {
    moved.write(0, 1);
    run([&] {
      for_each(x, [&](Int i) { moved[i] = x[i] - 3; });
      for_each(x, [&](Int i) { loss += copysign(moved[i], moved[i]); });
    });
  };
  expect_gradient(program, {1});
}

TEST_F(Kinks, AnIterationMeetsTheTiesThatItWrote) {
  set_input({3});
  const Array<double> moved = differentiable({1});
  const Program program = [&] {
    moved.write(0, 1);
    run([&] {
      for_each(x, [&](Int i) {
        moved[i] = x[i] - 3;
        loss += copysign(moved[i], moved[i]);
      });
    });
  };
  expect_gradient(program, {1});
}

TEST_F(Kinks, BranchesThatAddToTheLossAreSettledToo) {
  set_input({0, 0});
  const Program program = launching([&] {
    for_each(x, [&](Int i) {
      if_(x[i] > 0, [&] { loss += square(x[i]); });
      if_(x[i] < 0, [&] { loss += square(x[i]); });
    });
  });
  EXPECT_THAT(hessian_times(program, {1, -3}), are_near({2, -6}));
}

TEST_F(Kinks, BranchesThatStoreAreSettledToo) {
  set_input({0, 0, 2});
  const Array<double> y = differentiable({0, 0, 0});
  const Program neither_side = [&] {
    y.fill(0);
    run([&] {
      for_each(x, [&](Int i) {
        if_(x[i] > 0, [&] { y[i] = x[i] + square(x[i]); });
        if_(x[i] < 0, [&] { y[i] = x[i] + square(x[i]); });
      });
      for_each(x, [&](Int i) { loss += y[i]; });
    });
  };
  expect_gradient(neither_side, {1, 1, 5});
  EXPECT_THAT(hessian_times(neither_side, {1, -3, 2}), are_near({2, -6, 4}));

  const Array<int> to(context, std::vector{2, 0, 1});
  const Program at_a_computed_index = launching([&] {
    for_each(x, [&](Int i) {
      const Int k = to[i];
      if_(x[i] == 0, [&] { y[k] = 0; }, [&] { y[k] = sin(x[i]); });
    });
    for_each(x, [&](Int i) { loss += y[i]; });
  });
  expect_gradient(at_a_computed_index, {1, 1, std::cos(2.0)});
}

TEST_F(Kinks, ABranchThatStoresKeepsItsConventionAndActivatesNothingElse) {
  set_input({0, 0, 2});
  Layout<1> layout;
  const Node<1> cells = layout.root().bitmasked(4);
  const auto u = cells.place<double>("u", {.differentiable = true});
  const Tree<1> tree = layout.finalize(context);
  u.write(0, 0);
  const Program program = launching([&] {
    for_each(x, [&](Int i) {
      if_(x[i] > 0, [&] { u[i] = 3 * x[i]; });
      if_(x[i] < 0, [&] { u[i] = x[i]; });
    });
    for_each(u, [&](Int i) { loss += u[i]; });
  });
  expect_gradient(program, {0, 0, 3});
  EXPECT_THAT(tree.active_cells(cells), ::testing::ElementsAre(0, 2));
}

TEST_F(Kinks, AValueThatAnIterationStoresAndLoadsAgainIsNoNewInput) {
  set_input({0});
  const Array<double> y = differentiable({1});
  const Program program = launching([&] {
    for_each(x, [&](Int i) {
      y[i] = max(x[i], 0.0);
      loss += max(y[i], 0.0) + min(x[i], 0.0);
    });
  });
  expect_gradient(program, {1});
}

TEST_F(Kinks, ABranchMayHoldALoopWithFixedBounds) {
  set_input({0});
  const Formula identity = [](const Double& x) {
    Double y;
    if_(x > 0, [&] { for_range(0, 2, [&](const Int&) { y += x / 2; }); });
    if_(x < 0, [&] { y = x; });
    return y;
  };
  expect_gradient(adding(identity), {1});
}

TEST_F(Kinks, ATrueOneSpoilsNoOtherPartOfASum) {
  set_input({0, 0, 0});
  const auto above = [](const Double& y) { return select(y > 0, y, 0.0); };
  const auto below = [](const Double& y) { return select(y < 0, y, 0.0); };
  expect_gradient(launching([&] { loss += max(x[0], 0.0) + above(x[1]) + abs(x[2]) + below(x[1]); }), {0.5, 1, 0});
  const Program scaled = launching([&] {
    loss += 3 * (above(x[0] + x[1]) - max(x[0], x[2]));
    loss += below(x[0] + x[1]) * 3;
  });
  expect_gradient(scaled, {1.5, 3, -1.5});
}

TEST_F(Kinks, TheExtremaOfALoopChooseOnePiece) {
  set_input({1, 1});
  // The largest of two numbers times the smallest is their product.
  const Program reductions = launching([&] {
    Double top = -5.0;
    Double bottom = 5.0;
    for_each(x, [&](Int i) { top = max(top, x[i]), bottom = min(bottom, x[i]); });
    loss += top * bottom;
  });
  EXPECT_THAT(hessian(reductions), are_near({0, 1, 1, 0}));
  EXPECT_THAT(x.grad().to_vector(), are_near({1, 1}));

  const Array<double> top = differentiable({0});
  const Array<double> bottom = differentiable({0});
  const Array<int> to(context, 2);
  const Program atomics = launching([&] {
    top[0] = x[0];
    bottom[0] = 5;
    parallel_for(1, 2, [&](Int i) { atomic_max(top[to[i]], x[i]); });
    for_each(x, [&](Int i) { atomic_min(bottom[to[i]], x[i]); });
    loss += top[0] * bottom[0];
  });
  EXPECT_THAT(hessian(atomics), are_near({0, 1, 1, 0}));
  EXPECT_THAT(hessian_times(atomics, {1, 1}), are_near({1, 1}));
}

TEST_F(Kinks, AValueThatIsChangedInPlaceAndTouchesOneHasNoSecondDerivative) {
  const Array<double> y = differentiable({0, 0});
  const auto in_two_loops = [&](const Formula& first, const Formula& second) {
    return launching([=, this] {
      for_each(x, [&](Int i) { y[i] = x[i]; });
      for_each(x, [&](Int i) { y[i] = first(y[i]); });
      for_each(x, [&](Int i) { loss += second(y[i]); });
    });
  };
  const Formula cosine = [](const Double& x) { return cos(x - 3); };
  for (const Formula& clamped : {Formula([](const Double& c) { return 1 - clamp(c, -1.0, 1.0); }),
                                 Formula([](const Double& c) { return 1 - select(c < 1, c, 1.0); })}) {
    set_input({3, 4});
    expect_gradient(in_two_loops(cosine, clamped), {0, std::sin(1.0)});
    EXPECT_TRUE(throws<NumericalError>([&] { hessian_times(in_two_loops(cosine, clamped), {1, 1}); }, "array 'x'",
                                       "in one loop"));
  }
  // A value that crosses the kink is no such case, whether or not the tangent moves it.
  set_input({0, 1});
  const Program crossing =
      in_two_loops([](const Double& x) { return x + x * x; }, [](const Double& s) { return abs(s); });
  EXPECT_THAT(hessian_times(crossing, {0, 1}), are_near({0, 2}));
  EXPECT_NEAR(hessian_times(crossing, {1, 1})[1], 2, 1e-12);
  EXPECT_THAT(x.grad().to_vector(), are_near({0, 3}));
}

TEST_F(Kinks, AGuardThatHidesACurvatureGivesNoNumberForIt) {
  set_input({0});
  const std::vector<Formula> hiding{[](const Double& x) { return select(x == 0, 1.0, sin(x) / x); },
                                    [](const Double& x) { return select(x * x > 0, (1 - cos(x)) / (x * x), 0.5); },
                                    [](const Double& x) { return select(x == 0, 1 + x / 2, expm1(x) / x); }};
  for (const Formula& formula : hiding) EXPECT_TRUE(std::isnan(hessian(adding(formula))[0]));
  expect_gradient(adding(hiding[0]), {0});

  const std::vector<std::pair<Formula, double>> sound{
      {[](const Double& x) { return select(x == 0, 1 - x * x / 6, sin(x) / x); }, -1.0 / 3},
      {[](const Double& x) { return square(1 + x * select(x == 0, 1.0, sin(x) / x)); }, 2},
      {[](const Double& x) { return select(x * x > 0, sqrt(x * x), 0.0) + x * x; }, 2}};
  for (const auto& [formula, curvature] : sound) EXPECT_THAT(hessian(adding(formula)), are_near({curvature}));
}

TEST_F(Kinks, AGuardedQuotientKeepsTheSlopeThatItsReplacementLeavesOut) {
  set_input({0});
  const std::vector<std::pair<Formula, double>> quotients{
      {[](const Double& x) { return select(x == 0, 1.0, expm1(x) / x); }, 0.5},
      {[](const Double& x) { return select(x == 0, 1 + x / 2, expm1(x) / x); }, 0.5},
      {[](const Double& x) { return select(abs(x) > 0, 3 * x / (exp(3 * x) - 1), 1.0); }, -1.5},
      {[](const Double& x) { return square(select(x + 2 != 2, log((x + 2) / 2) / x, 0.5)); }, -0.125},
      {[](const Double& x) { return select(x == 0, 1.0, expm1(abs(x)) / abs(x)); }, 0}};
  for (const auto& [formula, slope] : quotients) expect_gradient(adding(formula), {slope});
  EXPECT_TRUE(std::isnan(hessian(adding(quotients[0].first))[0]));

  set_input({3, 3});
  const Program logarithmic_mean =
      launching([&] { loss += select(x[0] == x[1], x[0], (x[0] - x[1]) / (log(x[0]) - log(x[1]))); });
  expect_gradient(logarithmic_mean, {0.5, 0.5});
}

TEST_F(Kinks, AGuardedQuotientOfSixfoldZerosGivesNoNumberForItsSlope) {
  set_input({0});
  const Formula cubed = [](const Double& x) {
    const Double rest = exp(x) - 1 - x;
    return select(x == 0, 0.125, rest * rest * rest / square(x * x * x));
  };
  EXPECT_TRUE(std::isnan(gradient(adding(cubed))[0]));
  const Formula lennard_jones = [](const Double& r) {
    const Double sixth = 1 / square(r * r * r);
    return select(r * r > 0, sixth * sixth - sixth, 0.0);
  };
  expect_gradient(adding(lennard_jones), {0});
}

TEST_F(Kinks, ASoftHingeIsStraightFarFromItsCorner) {
  set_input({400});  // where the square of exp(-x) underflows
  const std::vector<Formula> hinges{
      [](const Double& x) { return log(1 + exp(x)); }, [](const Double& x) { return log1p(exp(x)); },
      [](const Double& x) { return log(cosh(x)); }, [](const Double& x) { return x * exp(x) / (1 + exp(x)); }};
  for (const Formula& hinge : hinges) {
    expect_gradient(adding(hinge), {1});
    EXPECT_NEAR(hessian(adding(hinge))[0], 0, 1e-10);
  }
}

TEST_F(Kinks, ACustomRuleSaysHowItsResultMoves) {
  set_input({0});
  const auto cosine = [](const Double& angle) {
    return custom_gradient([](const Double& a) { return cos(a); },
                           [](const Double& a, const Double&, const Double& dy) { return -sin(a) * dy; }, angle);
  };
  EXPECT_THAT(hessian(adding([&](const Double& angle) { return 1 - min(cosine(angle), 1.0); })), are_near({1}));
}

TEST_F(Kinks, UnboundedCurvatureIsNotANumber) {
  set_input({0});
  const std::vector<Formula> formulas{[](const Double& x) { return sqrt(abs(x * x * x)); },
                                      [](const Double& x) { return pow(x * x, 0.95); },
                                      [](const Double& x) { return square(acos(cos(x))); }};
  for (const Formula& formula : formulas) EXPECT_TRUE(std::isnan(hessian(adding(formula))[0]));
}

TEST_F(Kinks, AKernelsOwnAdjointSettlesThem) {
  set_input({0});
  loss.grad().write(1);
  kernel(context, "identity", [&] { loss += copysign(x[0], x[0]); }).adjoint();
  EXPECT_EQ(x.grad().read(0), 1);
}

TEST_F(Kinks, ANormThatUnderflowsHasNoSlope) {
  const Array<Eigen::Vector3f> v(context, std::vector<Eigen::Vector3f>{{1e-23F, 0, 0}, {0, 1e-18F, 0}},
                                 {.differentiable = true});
  Tape tape(context);
  tape.record(launching([&] { for_each(v, [&](Int i) { loss += v[i].norm(); }); }));
  tape.backward(loss);
  EXPECT_EQ(v.grad().read(0), Eigen::Vector3f::Zero());
  EXPECT_TRUE(v.grad().read(1).isApprox(Eigen::Vector3f::UnitY()));
}

}  // namespace
}  // namespace lacuna::testing
