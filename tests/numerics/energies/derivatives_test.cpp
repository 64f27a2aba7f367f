#include "examples/cloth/cloth.hpp"
#include "examples/soft_body/body.hpp"
#include "tests/numerics/energies/fixture.hpp"

namespace lacuna::testing {
namespace {

using Corners = Matrix<double, 3, 4>;
using Deformation = Matrix<double, 3, 3>;

/// Two tetrahedra that share a face.
class ElementDerivatives : public ::testing::Test {
 protected:
  void add_solid(const std::function<Double(const Deformation&)>& density) {
    const Eigen::Matrix3d second =
        (Eigen::Matrix3d() << rest[2] - rest[1], rest[3] - rest[1], rest[4] - rest[1]).finished();
    const Array<Eigen::Matrix3d> inverses(context,
                                          std::vector<Eigen::Matrix3d>{Eigen::Matrix3d::Identity(), second.inverse()});
    energy.add_term("solid", tetrahedra, [=](Int e, const Corners& c) {
      return density((c.rightCols<3>().colwise() - c.col(0)) * inverses[e]);
    });
  }

  void place(const Eigen::Matrix3d& deformation, double noise) {
    std::vector<Eigen::Vector3d> points = rest;
    for (int n = 0; n < 5; ++n)
      points[n] = deformation * rest[n] + noise * Eigen::Vector3d(std::sin(n), std::cos(3 * n), std::sin(5 * n + 1));
    x.assign(points);
  }

  void expect_differences_agree(double tolerance = 1e-6) {
    constexpr double step = 1e-5;
    const Eigen::VectorXd gradient = flat(energy.gradient());
    const auto [also_gradient, matrix] = energy.derivatives();
    const Eigen::MatrixXd hessian = dense(matrix);
    EXPECT_TRUE(matrix.is_symmetric());
    EXPECT_LT((flat(also_gradient) - gradient).norm(), tolerance);
    EXPECT_LT((flat(energy.hessian_times(x)) - hessian * flat(x)).norm(), tolerance * hessian.norm());
    for (int k = 0; k < gradient.size(); ++k) {
      const Eigen::Vector3d start = x.read(k / 3);
      const auto at = [&](double offset) {
        x.write(k / 3, start + offset * Eigen::Vector3d::Unit(k % 3));
        return std::pair(energy.value(), flat(energy.gradient()));
      };
      const auto ahead = at(step);
      const auto behind = at(-step);
      x.write(k / 3, start);
      EXPECT_NEAR(gradient[k], (ahead.first - behind.first) / (2 * step), tolerance * (1 + gradient.norm())) << k;
      EXPECT_LT((hessian.col(k) - (ahead.second - behind.second) / (2 * step)).norm(), 10 * tolerance * hessian.norm())
          << k;
    }
  }

  void expect_right_everywhere(bool may_invert, double tolerance = 1e-6) {
    expect_differences_agree(tolerance);
    place(Eigen::Vector3d(1.4, 0.8, 1.1).asDiagonal(), 0.1);
    expect_differences_agree(tolerance);
    if (!may_invert) return;
    place(Eigen::Vector3d(1.4, -0.3, 1.1).asDiagonal(), 0.05);
    expect_differences_agree(tolerance);
  }

  TestContext context;
  std::vector<Eigen::Vector3d> rest{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1}};
  Points x{context, rest};
  Array<Eigen::Vector4i> tetrahedra{context, std::vector<Eigen::Vector4i>{{0, 1, 2, 3}, {1, 2, 3, 4}}};
  Energy<Eigen::Vector3d> energy{context, x};
};

TEST_F(ElementDerivatives, Springs) {
  energy.add_term("spring", Array<Eigen::Vector2i>(context, std::vector<Eigen::Vector2i>{{0, 1}, {2, 0}, {0, 3}}),
                  spring);
  expect_right_everywhere(true);
}

TEST_F(ElementDerivatives, Bending) {
  rest = {{0, 0, 0}, {1, 0, 0}, {0.3, 1, 0}, {0.6, -1, 0}, {2, 1, 0}};
  x.assign(rest);
  tetrahedra.write(1, {1, 2, 0, 4});
  energy.add_term("fold", tetrahedra,
                  [](Int, Point a, Point b, Point c, Point d) { return pow(cloth::fold_angle(a, b, c, d), 2); });
  EXPECT_EQ(energy.value(), 0);
  expect_right_everywhere(true);
}

TEST_F(ElementDerivatives, NeoHookean) {
  add_solid([](const Deformation& f) { return soft_body::neo_hookean(f, 2.0, 3.0); });
  expect_right_everywhere(false);
  place(Eigen::Vector3d(1, -1, 1).asDiagonal(), 0);
  EXPECT_EQ(energy.value(), INFINITY);
}

TEST_F(ElementDerivatives, StableNeoHookean) {
  add_solid([](const Deformation& f) { return f.squaredNorm() + 3 * pow(f.determinant() - 4.0 / 3, 2); });
  expect_right_everywhere(true);
}

TEST_F(ElementDerivatives, CorotatedByThePolarDecomposition) {
  add_solid([](const Deformation& f) {
    const auto [rotation, stretch] = polar(f);
    return (f - rotation).squaredNorm() + pow(stretch.trace() - 3, 2);
  });
  expect_right_everywhere(true);
}

TEST_F(ElementDerivatives, CorotatedByTheSingularValues) {
  add_solid([](const Deformation& f) {
    const Point strain = svd(f).sigma - Eigen::Vector3d::Ones();
    return strain.squaredNorm() + pow(strain.sum(), 2);
  });
  expect_right_everywhere(true);
}

TEST_F(ElementDerivatives, ValuesAndVectorsTogetherHaveNoHessianAtATie) {
  add_solid([](const Deformation& f) {
    const auto [u, sigma, v] = svd(f);
    return (f - u * v.transpose()).squaredNorm() + pow(sigma.prod() - 1, 2);
  });
  EXPECT_LT(flat(energy.gradient()).norm(), 1e-6);
  EXPECT_TRUE(throws<KernelError>([&] { (void)energy.hessian(); }, "solid"));
  place(Eigen::Vector3d(1.4, 0.8, 1.1).asDiagonal(), 0.1);
  expect_differences_agree();
}

TEST_F(ElementDerivatives, BranchesAndLoops) {
  energy.add_term("loops", Array<Eigen::Vector2i>(context, std::vector<Eigen::Vector2i>{{0, 1}, {1, 4}, {3, 2}}),
                  [](Int e, Point a, Point b) {
                    Double value = a.dot(b) + a.x();
                    for_range(0, e + 1, [&](Int k) { value = sin(value) + k * b.y() * value; });
                    if_(e == 1, [&] { value *= a.squaredNorm(); });
                    return value;
                  });
  expect_right_everywhere(true);
}

TEST_F(ElementDerivatives, EightNodesOfWhichSomeRepeat) {
  using Eight = Eigen::Vector<int, 8>;
  energy.add_term("brick",
                  Array<Eight>(context, std::vector{Eight(0, 1, 2, 3, 4, 1, 1, 0), Eight(4, 3, 2, 1, 0, 4, 3, 2)}),
                  [](Int, const Matrix<double, 3, 8>& c) {
                    return c(0, 1) * c(1, 5) * 2 + c(2, 6) * c(2, 7) * c(0, 0) + c(1, 4) * c(0, 2) * c(2, 3);
                  });
  expect_right_everywhere(false);
}

TEST_F(ElementDerivatives, AProjectedHessianLosesItsNegativeEigenvalues) {
  tetrahedra = Array<Eigen::Vector4i>(context, std::vector<Eigen::Vector4i>{{0, 1, 2, 3}});
  add_solid([](const Deformation& f) { return 1e7 * soft_body::neo_hookean(f, 2.0, 3.0); });
  for (const double noise : {0.0, 0.1}) {
    place(0.6 * Eigen::Matrix3d::Identity(), noise);
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> parts(dense(energy.hessian()));
    ASSERT_LT(parts.eigenvalues()[0], -1e6);
    const Eigen::MatrixXd expected =
        parts.eigenvectors() * parts.eigenvalues().cwiseMax(0).asDiagonal() * parts.eigenvectors().transpose();
    EXPECT_LT((dense(energy.hessian({.project = true})) - expected).norm(), 1e-13 * expected.norm());
  }
}

TEST(SmallEnergies, ASpringAtRestIsStiff) {
  TestContext context;
  const Energy energy(context, Points(context, std::vector<Eigen::Vector3d>{{1, 0, 0}}));
  energy.add_term("spring", [](Int n, Point p) { return spring(n, p, Point::Zero()); });
  EXPECT_EQ(energy.gradient().read(0), Eigen::Vector3d::Zero());
  EXPECT_EQ(dense(energy.hessian()), Eigen::MatrixXd(Eigen::Vector3d(10, 0, 0).asDiagonal()));
}

TEST(SmallEnergies, ZeroTimesAnInfiniteSlopeIsZeroAfterOrdinaryPoints) {
  TestContext context;
  const Array<double> x(context, std::vector{4.0, 1.0});
  const Energy energy(context, x);
  energy.add_term("power", [](Int, Double p) { return p * p * sqrt(p); });
  EXPECT_THAT(energy.gradient().to_vector(), ::testing::ElementsAre(20, 2.5));
  x.write(1, 0);
  EXPECT_THAT(energy.gradient().to_vector(), ::testing::ElementsAre(20, 0));
  EXPECT_THAT(energy.hessian().diagonal().to_vector(), ::testing::ElementsAre(7.5, 0));
}

TEST(SmallEnergies, EachCallAloneFindsTheKinkOfANorm) {
  TestContext context;
  const Points x(context, std::vector<Eigen::Vector3d>{{0, 0, 0}, {2, 0, 0}});
  const Points ones(context, std::vector<Eigen::Vector3d>(2, Eigen::Vector3d::Ones()));
  const auto cone = [&] {
    const Energy energy(context, x);
    energy.add_term("cone", [](Int, Point p) { return p.norm(); });
    return energy;
  };
  const Eigen::Vector3d zero = Eigen::Vector3d::Zero();
  EXPECT_THAT(cone().gradient().to_vector(), ::testing::ElementsAre(zero, Eigen::Vector3d(1, 0, 0)));
  EXPECT_THROW((void)cone().hessian_times(ones), NumericalError);  // the curvature at the tip has no bound
  EXPECT_THROW((void)cone().hessian(), NumericalError);
}

TEST(SmallEnergies, CurvatureAtASmoothedKinkIsRightOrRefused) {
  TestContext context;
  const Points x(context, 1);
  using Function = std::function<Double(const Point&)>;
  const auto hessian_of = [&](const Function& function) {
    const Energy energy(context, x);
    energy.add_term("spring", [&](Int, Point p) { return function(p); });
    return Eigen::Matrix3d(energy.hessian().to_eigen());
  };
  const auto square = [](const Double& value) { return value * value; };
  // A run-time loop takes forward mode twice.
  const auto square_by_loop = [](const Double& value) {
    Double product = 1.0;
    for_range(0, 2, [&](Int) { product *= value; });
    return product;
  };
  const std::vector<std::pair<Function, Eigen::Vector3d>> lengths{
      {[](const Point& p) { return p.norm(); }, {2, 2, 2}},
      {[](const Point& p) { return hypot(p.x(), p.y()); }, {2, 2, 0}},
      {[](const Point& p) { return pow(p.x() * p.x(), 0.5); }, {2, 0, 0}}};
  for (const auto& squared : std::vector<std::function<Double(const Double&)>>{square, square_by_loop}) {
    for (const auto& length : lengths) {
      const auto beside_abs = [&](const Point& p) { return squared(length.first(p)) + abs(p.z()); };
      EXPECT_TRUE(hessian_of(beside_abs).isApprox(Eigen::Matrix3d(length.second.asDiagonal())));
    }
    const auto angle = [&](const Point& p) { return squared(acos(cos(p.x()))); };
    EXPECT_TRUE(throws<NumericalError>([&] { hessian_of(angle); }, "atan2"));
    const auto guarded = [&](const Point& p) {
      return select(p.norm() > 1, squared(p.norm()), p.squaredNorm()) + squared(abs(p.y()));
    };
    EXPECT_EQ(hessian_of(guarded), Eigen::Matrix3d(Eigen::Vector3d(2, 4, 2).asDiagonal()));
  }
}

TEST(SmallEnergies, TheGradientAtAKinkIsTheSameBesideTheHessian) {
  TestContext context;
  const Energy energy(context, Array<double>(context, 2));
  energy.add_term("plain", [](Int, Double x) { return abs(x) + copysign(x, 1.0); });
  energy.add_term("in a loop", [](Int, Double x) {
    Double total = 0.0;
    for_range(0, 2, [&](Int) { total += abs(x) + copysign(x, 1.0); });
    return total;
  });
  EXPECT_THAT(energy.gradient().to_vector(), ::testing::ElementsAre(0, 0));
  EXPECT_THAT(energy.derivatives().gradient.to_vector(), ::testing::ElementsAre(0, 0));
}

TEST(SmallEnergies, APolynomialOfFloatNumbers) {
  TestContext context;
  const Energy energy(context, Array<float>(context, std::vector{1.0F, 2.0F}));
  energy.add_term("cubic", Array<Eigen::Vector2i>(context, std::vector<Eigen::Vector2i>{{0, 1}}),
                  [](Int, Float x, Float y) { return x * x * y + y * y * y; });
  EXPECT_EQ(energy.value(), 10);
  EXPECT_THAT(energy.gradient().to_vector(), ::testing::ElementsAre(4, 13));
  EXPECT_EQ(Eigen::Matrix2f(energy.hessian().to_eigen()), (Eigen::Matrix2f() << 4, 2, 2, 12).finished());
}

TEST(SmallEnergies, AnOddNumberOfAxesIsProjectedToo) {
  TestContext context;
  const Energy energy(context, Array<Eigen::Vector3f>(context, 1));
  energy.add_term("saddle", [](Int, Vector<float, 3> p) { return p.x() * p.z() + p.y() * p.y(); });
  const Eigen::Matrix3f expected = (Eigen::Matrix3f() << 0.5, 0, 0.5, 0, 2, 0, 0.5, 0, 0.5).finished();
  EXPECT_TRUE(Eigen::Matrix3f(energy.hessian({.project = true}).to_eigen()).isApprox(expected, 1e-6F));
}

}  // namespace
}  // namespace lacuna::testing
