// Energies that rest exactly on the kinks of their parts.
#include <gmock/gmock.h>

#include "tests/numerics/energies/fixture.hpp"
#include "tests/support/kinked_formulas.hpp"
#include "tests/support/seeds.hpp"

namespace lacuna::testing {
namespace {

template <class T>
Var<T> square(const Var<T>& value) {
  return value * value;
}

template <class T>
void expect_identities_to_change_nothing(int seed, double tolerance) {
  using Node = Eigen::Vector3<T>;
  TestContext context;
  const Array<Node> x(context, std::vector<Node>(3, Node(KinkedFormula<T>::ties.data())));
  const auto energy = [&](bool is_kinked) {
    Energy result(context, x);
    result.add_term("formula", [=](Int, Vector<T, 3> p) {
      return KinkedFormula<T>(seed, is_kinked, {p.x(), p.y(), p.z()}).value();
    });
    return result;
  };
  const auto kinked = energy(true).derivatives();
  const auto plain = energy(false).derivatives();
  EXPECT_LT(Eigen::MatrixX<T>(kinked.hessian.to_eigen() - plain.hessian.to_eigen()).norm(), tolerance) << seed;
  for (int node = 0; node < 3; ++node)
    EXPECT_LT((kinked.gradient.read(node) - plain.gradient.read(node)).norm(), tolerance) << seed;
}

TEST(KinkedEnergies, RandomIdentitiesChangeNoDerivative) {
  for (int seed = 0; seed < seed_count(4); ++seed) {
    seed % 2 == 0 ? expect_identities_to_change_nothing<double>(100 + seed, 1e-12)
                  : expect_identities_to_change_nothing<float>(100 + seed, 1e-4);
  }
}

TEST(KinkedEnergies, ARootOfAFourthPowerIsASquare) {
  TestContext context;
  const Energy energy(context, Array<float>(context, 2));
  energy.add_term("root", [](Int, Float x) { return sqrt(x * x * x * x) + abs(cos(x) - 1); });
  EXPECT_THAT(energy.hessian().diagonal().to_vector(), ::testing::Each(::testing::FloatEq(3)));
  EXPECT_THAT(energy.gradient().to_vector(), ::testing::Each(0));
}

TEST(KinkedEnergies, TensionAndCompressionInTwoTermsAddUp) {
  TestContext context;
  const Array<double> x(context, std::vector<double>{0, 1, 2, 3, 4, 5});
  const Array<Eigen::Vector2i> links(context, std::vector<Eigen::Vector2i>{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}});
  const Array<Eigen::Vector2i> backward(context, std::vector<Eigen::Vector2i>{{5, 4}, {4, 3}, {3, 2}, {2, 1}, {1, 0}});
  const Energy energy(context, x);
  energy.add_term("tension", links, [](Int, Double a, Double b) { return square(max(b - a - 1, 0.0)); });
  energy.add_term("compression", backward, [](Int, Double b, Double a) { return square(min(b - a - 1, 0.0)); });
  EXPECT_THAT(energy.hessian().diagonal().to_vector(), ::testing::ElementsAre(2, 4, 4, 4, 4, 2));
  const Array<double> direction(context, std::vector<double>{0, 0, 1, 0, 0, 0});
  EXPECT_THAT(energy.hessian_times(direction).to_vector(), ::testing::ElementsAre(0, -2, 4, -2, 0, 0));
}

TEST(KinkedEnergies, AFlatHingeIsAsStiffClampedAsNot) {
  TestContext context;
  const Points x(context, std::vector<Eigen::Vector3d>{{5, 0, 1}, {8, 0, 1}, {6, 0.7, 1}, {7, -1.3, 1}});
  const auto hessian = [&](bool clamps) {
    const Energy energy(context, x);
    energy.add_term("hinge", Array<Eigen::Vector4i>(context, std::vector<Eigen::Vector4i>{{0, 1, 2, 3}}),
                    [=](Int, Point a, Point b, Point c, Point d) {
                      const Point first = (b - a).cross(c - a);
                      const Point second = (d - a).cross(b - a);
                      const Double cosine = normalized(first).dot(second / second.norm());
                      return 1 - (clamps ? clamp(cosine, -1.0, 1.0) : cosine);
                    });
    EXPECT_EQ(energy.value(), 0);
    return dense(energy.hessian());
  };
  EXPECT_TRUE(hessian(true).isApprox(hessian(false), 1e-12));
}

TEST(KinkedEnergies, ACosineThatRoundsPastOneKeepsItsStiffness) {
  TestContext context;
  std::vector<Eigen::Vector3f> directions;
  for (float n = 0; directions.size() < 60; ++n) directions.emplace_back(1 + n, std::sin(n), 3 * std::cos(2 * n));
  const Array<Eigen::Vector3f> rest(context, directions);
  const Energy energy(context, Array<Eigen::Vector3f>(context, directions));
  energy.add_term("alignment", [&](Int n, Vector<float, 3> a) {
    return 1 - clamp(normalized(a).dot(normalized(rest[n])), -1.0F, 1.0F);
  });
  const Eigen::MatrixXf hessian = energy.hessian().to_eigen();
  for (int n = 0; n < std::ssize(directions); ++n)
    EXPECT_NEAR(hessian.block(3 * n, 3 * n, 3, 3).trace() * directions[n].squaredNorm(), 2, 1e-4) << n;
}

TEST(KinkedEnergies, SmoothedFrictionIsStiffAtRest) {
  TestContext context;
  const Points x(context, std::vector<Eigen::Vector3d>{{1, 2, 3}});
  constexpr double e = 1e-5;
  const Energy energy(context, x);
  energy.add_term("friction", [&](Int, Point p) {
    const Double y = (p - Eigen::Vector3d(1, 2, 3)).norm();
    return select(y < e, y * y / e - y * y * y / (3 * e * e), y - e / 3);
  });
  const auto [gradient, hessian] = energy.derivatives();
  EXPECT_TRUE(dense(hessian).isApprox(Eigen::Matrix3d::Identity() * (2 / e), 1e-12));
  EXPECT_EQ(gradient.read(0), Eigen::Vector3d::Zero());
}

TEST(KinkedEnergies, AGuardedQuotientIsRefusedOnlyIfItsCurvatureMatters) {
  TestContext context;
  const Array<Eigen::Vector2d> x(context, 1);
  const auto hessian = [&](const auto& of_angle_and_sinc) {
    const Energy energy(context, x);
    energy.add_term("turn", [=](Int, Vector<double, 2> turn) {
      const Double angle = turn.norm();
      return of_angle_and_sinc(turn.x(), select(angle > 0, sin(angle) / angle, 1.0));
    });
    return dense(energy.hessian());
  };
  EXPECT_TRUE(throws<NumericalError>([&] { hessian([](Double, Double sinc) { return sinc; }); }, "Taylor"));
  const Eigen::Matrix2d found = hessian([](Double part, Double sinc) { return square<double>(1 + part * sinc); });
  EXPECT_EQ(found, Eigen::Matrix2d({{2, 0}, {0, 0}}));
}

TEST(KinkedEnergies, PrincipalStretchesSplitAtRest) {
  TestContext context;
  const Array<Eigen::Vector4d> x(context, std::vector<Eigen::Vector4d>{{1, 0, 0, 1}});
  const auto hessian = [&](bool splits) {
    const Energy energy(context, x);
    energy.add_term("stretch", [=](Int, Vector<double, 4> f) {
      Double total;
      for (const Double& stretch : svd(Matrix<double, 2, 2>(f.reshaped(Eigen::fix<2>, Eigen::fix<2>))).sigma)
        total += splits ? square(max(stretch - 1, 0.0)) + square(min(stretch - 1, 0.0)) : square(stretch - 1);
      return total;
    });
    return dense(energy.hessian());
  };
  EXPECT_TRUE(hessian(true).isApprox(hessian(false), 1e-6));
}

TEST(KinkedEnergies, ATapeThroughTheGradientSeesTheWholeCurvature) {
  TestContext context;
  const Array<double> x(context, 1, {.differentiable = true});
  const Energy energy(context, x);
  energy.add_term("split", [](Int, Double e) { return square(max(e, 0.0)) + square(min(e, 0.0)); });
  Tape tape(context);
  std::optional<Array<double>> force;
  tape.record([&] { force = energy.gradient(); });
  tape.backward({{*force, Array<double>(context, std::vector{1.0})}});
  EXPECT_EQ(x.grad().read(0), 2);
}

}  // namespace
}  // namespace lacuna::testing
