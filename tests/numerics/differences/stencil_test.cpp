#include "tests/numerics/differences/fixture.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector2d;
using ::testing::ElementsAre;

class Stencils : public DifferencesTest {
 protected:
  template <class T>
  std::vector<T> along(const Stencil<T, 1>& stencil, int count) {
    const Array<T> values(context, count);
    run([&] { for_each(values, [&](Int i) { values[i] = stencil[i]; }); });
    return values.to_vector();
  }

  Array<double> squares{context, std::vector{0.0, 1.0, 4.0, 9.0}, {.name = "squares"}};
  Differences<1> d;
};

TEST_F(Stencils, UpwindTakesFromWhereTheFlowComesFrom) {
  const Array<double> speed(context, std::vector{0.0, 2.0, -2.0, 1.0});
  EXPECT_THAT(along(d.upwind(Stencil(squares, Border::clamp), speed, 0), 4), ElementsAre(0, 2, -10, 5));
}

TEST_F(Stencils, ABorderHoldsAtAnyDistance) {
  EXPECT_THAT(along(Stencil(squares, Border::wrap).shifted(-9), 6), ElementsAre(9, 0, 1, 4, 9, 0));
  EXPECT_THAT(along(Stencil(squares, Border::clamp).shifted(1), 6), ElementsAre(1, 4, 9, 9, 9, 9));
  EXPECT_THAT(along(Stencil(squares, Border::background, -1).shifted(-1), 6), ElementsAre(-1, 0, 1, 4, 9, -1));
}

TEST_F(Stencils, MayBeWiderThanTheirPeriod) {
  const Array<double> pair(context, std::vector{0.0, 3.0});
  EXPECT_THAT(along(Differences<1>({.order = 4}).laplacian(Stencil(pair, Border::wrap)), 2), ElementsAre(8, -8));
}

TEST_F(Stencils, AFieldWrapsInABoxAnywhere) {
  Layout<1> layout;
  const auto u = layout.root().hash().bitmasked(8).place<double>("u");
  const Tree<1> tree = layout.finalize(context);
  u.write_box({-2, 3}, std::vector{1.0, 2.0, 4.0, 8.0, 16.0});
  const Stencil slope = d.derivative(Stencil(u, Border::wrap, Box<1>{-2, 2}), 0);
  EXPECT_THAT(along(slope.shifted(-2), 4), ElementsAre(-3, 1.5, 3, -1.5));
  EXPECT_EQ(slope.interior().begin[0], -1);
  EXPECT_EQ(slope.interior().end[0], 1);
}

TEST_F(Stencils, WithNoBorderAReadBeyondTheArrayIsAFault) {
  EXPECT_TRUE(throws<KernelError>([&] { along(d.laplacian(squares), 3); }, "'squares'"));
}

TEST_F(Stencils, TheInteriorIsWhereEveryReadFits) {
  const Array<double, 2> a(context, {9, 8});
  const Array<double, 2> b(context, {7, 12});
  const Box<2> box = (Differences<2>({.order = 4}).derivative(a, 1) + Stencil(b).shifted({1, 0})).interior();
  EXPECT_THAT(box.begin, ElementsAre(0, 2));
  EXPECT_THAT(box.end, ElementsAre(6, 6));
}

TEST_F(Stencils, ReadTheirDataWhenTheKernelRuns) {
  const Scalar<double> rate(context);
  const Stencil scaled = rate * Stencil(squares);
  rate.write(2);
  squares.write(0, 5);
  EXPECT_THAT(along(scaled, 2), ElementsAre(10, 2));
}

TEST_F(Stencils, KeepATracedValueAsItWas) {
  const Array<Vector2d> out(context, 4);
  Stencil<double, 1> escaped;
  run([&] {
    Float factor = 3;
    const Stencil scaled = escaped = factor * Stencil(squares);
    const Stencil pair = Vector<double, 2>(1, factor) * scaled;
    factor = 0;
    for_each(out, [&](Int i) { out[i] = pair[i]; });
  });
  EXPECT_EQ(out.read(2), Vector2d(12, 36));
  EXPECT_TRUE(throws<UsageError>([&] { along(escaped, 1); }, "another launch"));
}

TEST_F(Stencils, ATracedValueThatDependsOnTheCellCannotBeDifferenced) {
  const Array<double> out(context, 4);
  const Stencil s(squares);
  const auto refuses = [&](const auto& stencil_at) {
    return throws<UsageError>([&] { run([&] { parallel_for(1, 3, [&](Int i) { out[i] = stencil_at(i)[i]; }); }); },
                              "depends on the cell");
  };
  EXPECT_TRUE(refuses([&](Int i) { return d.derivative(squares[i] * s, 0); }));
  EXPECT_TRUE(refuses([&](Int i) { return (s + cast<double>(i)).shifted({1}); }));
  EXPECT_TRUE(refuses([&](Int i) {
    Double factor = 1;
    if_(squares[i] > 2, [&] { factor = 2; });
    return d.laplacian(factor * s);
  }));
  EXPECT_TRUE(refuses([&](Int i) { return d.derivative(pointwise([i](Double v) { return v * i; }, s), 0); }));
}

TEST_F(Stencils, ATracedValueThatIsConstantAlongTheAxisCanBeDifferenced) {
  const Array<double, 2> out(context, {4, 4});
  const auto rows = Stencil<double, 2>::from_function([&](Index<2> p) { return Double(squares[p[0]]); });
  run([&] {
    parallel_for(Box<2>{{1, 0}, {3, 4}}, [&](Int i, Int j) {
      if_(squares[i] > 0, [&] {
        Double factor = squares[j];
        factor *= squares[2];
        out(i, j) = (squares[i] * Differences<2>().derivative(factor * rows, 0))(i, j);
      });
    });
  });
  EXPECT_EQ(out.read({2, 3}), 4 * (9 * 4) * (9 - 1) / 2);
}

TEST_F(Stencils, AFunctionMayChangeItsArgumentsAndItsPrecision) {
  const Stencil u(squares);
  const auto halved = [](Double x) { return x /= 2; };
  EXPECT_THAT(along(pointwise(halved, u) + u, 3), ElementsAre(0, 1.5, 6));
  EXPECT_THAT(along(0.5 * pointwise([](Double x) { return cast<float>(x); }, u), 3), ElementsAre(0.0F, 0.5F, 2.0F));
}

TEST_F(Stencils, WorkAlongFourAxes) {
  const auto bowl = Stencil<float, 4>::from_function([](Index<4> p) { return p.squaredNorm() + p[0] * p[3]; });
  const Differences<4> four({.cell_size = {1, 0.5, 1, 2}});
  EXPECT_EQ(value_at(four.laplacian(bowl), {1, 2, 3, 4}), 2 + 8 + 2 + 0.5);
  const Stencil slope = four.gradient(bowl);
  EXPECT_EQ(value_at(slope.transpose() * slope, {1, 2, 3, 4}), 6 * 6 + 8 * 8 + 6 * 6 + 4.5 * 4.5);
}

TEST_F(Stencils, MisuseIsAClearError) {
  const Stencil u(squares);
  EXPECT_TRUE(throws<UsageError>([] { Differences<1>({.order = 3}); }, "2 or 4"));
  EXPECT_TRUE(throws<UsageError>([] { Differences<1>({.upwind_order = 0}); }, "upwind_order"));
  EXPECT_TRUE(throws<UsageError>([] { Differences<2>({.cell_size = {1, NAN}}); }, "cell_size", "axis 1"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)Differences<1>({.cell_size = 1e-200}).laplacian(u); }, "cell size"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)d.derivative(u, 0, 1); }, "no axis 1"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)d.gradient(u).component(1); }, "no component"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)u.shifted(1 << 30); }, "limit"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)d.laplacian(Stencil<double, 1>()); }, "empty Stencil"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)u[0]; }, "outside a kernel"));
  const auto constant = Stencil<double, 1>::from_function([](auto) { return 1; });
  EXPECT_TRUE(throws<UsageError>([&] { (void)constant.interior(); }, "is_interior"));
}

TEST_F(Stencils, ALongChainWorksOrIsRefused) {
  Stencil sum(squares);
  const auto add = [&](int count) {
    for (int done = 0; done < count; ++done) sum = sum + 1;
  };
  add(900);
  EXPECT_EQ(value_at(sum, {3}), 909);
  EXPECT_TRUE(throws<UsageError>([&] { add(100'000); }, "deep"));
}

TEST_F(Stencils, ASweepInPlaceIsRefused) {
  const Stencil laplacian = d.laplacian(Stencil(squares, Border::wrap));
  const auto in_place = [&] { for_each(squares, [&](Int i) { squares[i] = laplacian[i]; }); };
  EXPECT_TRUE(throws<KernelError>([&] { run(in_place); }, "another iteration"));
}

class Formulas : public DifferencesTest {
 protected:
  Array<double, 2> a{context, 4, {.name = "a"}};
  Array<double> u{context, 4, {.name = "u"}};
  Array<double> k{context, 4, {.name = "k"}};
  Differences<1> d{{.cell_size = 0.1}};
};

TEST_F(Formulas, TheAdjointOfALinearStencilIsItsMirrorImage) {
  const Differences<2> plane({.cell_size = 0.25});
  const Stencil sum = plane.derivative(Stencil(a, Border::wrap), 0) + 3 * Stencil(a).shifted({0, 2}) - 1;
  EXPECT_EQ(formula(context, sum), "out[i, j] = 2 * a[i + 1, j] - 2 * a[i - 1, j] + 3 * a[i, j + 2] - 1\n");
  EXPECT_EQ(adjoint_formula(context, sum),
            "a.grad[i, j] += 2 * out.grad[i - 1, j] + 3 * out.grad[i, j - 2] - 2 * out.grad[i + 1, j]\n");
}

TEST_F(Formulas, ConductionIsInConservativeForm) {
  EXPECT_EQ(formula(context, d.divergence(k * d.gradient(u)), "flow"),
            "flow[i] = 50 * (k[i] + k[i + 1]) * (u[i + 1] - u[i]) - 50 * (k[i - 1] + k[i]) * (u[i] - u[i - 1])\n");
}

TEST_F(Formulas, TheAdjointOfANonlinearStencilShiftsItsValuesToo) {
  const Scalar<double> rate(context, {.name = "rate"});
  const Stencil growth = rate * pointwise([](Double x) { return exp(x); }, Stencil(u).shifted(-1));
  EXPECT_EQ(formula(context, growth), "out[i] = rate * exp(u[i - 1])\n");
  EXPECT_EQ(adjoint_formula(context, growth),
            "rate.grad += out.grad[i] * exp(u[i - 1])\n"
            "u.grad[i] += out.grad[i + 1] * rate * exp(u[i])\n");
}

TEST_F(Formulas, AQuotientReadsAsOne) {
  EXPECT_EQ(formula(context, u * (2 / (Stencil(k) + 1))), "out[i] = 2 * u[i] / (k[i] + 1)\n");
}

TEST_F(Formulas, ComponentsAndNamelessArraysStayApart) {
  const Array<Vector2d> v(context, 4);
  const Stencil w(Array<double>(context, 4));
  EXPECT_EQ(formula(context, v / (w * w)),
            "out[i][0] = array[i][0] / (array'[i] * array'[i])\n"
            "out[i][1] = array[i][1] / (array'[i] * array'[i])\n");
}

TEST_F(Formulas, ABranchIsRefused) {
  const auto branch = [](Double x) { return select(x > 0, [&] { return sqrt(x); }, [&] { return x; }); };
  EXPECT_TRUE(throws<UsageError>([&] { (void)formula(context, pointwise(branch, u)); }, "branch"));
}

}  // namespace
}  // namespace lacuna::testing
