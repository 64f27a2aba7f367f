// Surfaces that pass exactly through cells, as those of bodies with whole-number sizes do.
#include <random>

#include "tests/spatial/level_sets/support.hpp"
#include "tests/support/gradients.hpp"

namespace lacuna::testing {
namespace {

using Point = Vector<double, 3>;

/// The distance to a box, for both kernels and the host.
auto brick(const Eigen::Vector3d& lower, const Eigen::Vector3d& upper) {
  return [=](const auto& p) {
    using std::max, std::min, std::sqrt;
    const auto beyond = [&](int axis) { return max(lower[axis] - p[axis], p[axis] - upper[axis]); };
    const auto squared = [&](int axis) { return max(beyond(axis), 0.0) * max(beyond(axis), 0.0); };
    return sqrt(squared(0) + squared(1) + squared(2)) + min(max(beyond(0), max(beyond(1), beyond(2))), 0.0);
  };
}

auto brick(double half) { return brick(Eigen::Vector3d::Constant(-half), Eigen::Vector3d::Constant(half)); }

class LevelSetZeros : public GradientTest {
 protected:
  /// The derivative of the volume by the size p[0].
  double growth_at(double size, const Program& build) {
    p.write(0, size);
    return gradient_of([&] {
      build();
      enclosed_volume(phi, loss);
    })[0];
  }

  Body<double, 3> body{context, {.background = 3, .interior = -3, .differentiable = true}};
  Field<double, 3> phi = body.phi;
};

TEST_F(LevelSetZeros, ASteepFormulaGrowsByItsAreaAndItsVolumeDoesNotJump) {
  if (on_simulator()) GTEST_SKIP() << "too slow to simulate";
  const auto ball = [&] { sample_level_set(phi, cube(14), [&](Point x) { return x.squaredNorm() - p[0] * p[0]; }); };
  for (const double radius : {5, 9}) {
    const double area = 4 * pi * radius * radius;
    EXPECT_NEAR(growth_at(radius, ball), area, 0.04 * area);
    const double volume = loss.read();
    for (const double change : {-1e-7, 1e-7}) {
      p.write(0, radius + change);
      ball();
      EXPECT_NEAR(enclosed_volume(phi), volume, 0.01) << radius << change;
    }
  }
}

TEST_F(LevelSetZeros, APoolRisesByItsAreaWhateverItsSlope) {
  if (on_simulator()) GTEST_SKIP() << "too slow to simulate";
  const auto pool = [&](double slope, bool redistanced) {
    return [&, slope, redistanced] {
      sample_level_set(phi, {{-8, 0, -8}, {8, 10, 8}}, [&](Point x) { return slope * (x.y() - p[0]); });
      if (redistanced) redistance(phi);
    };
  };
  const double of_distance = growth_at(5, pool(1, false));
  EXPECT_NEAR(of_distance, 16 * 16, 0.01);
  for (const double level : {4.1, 4.5, 4.999, 5.001}) {
    EXPECT_NEAR(growth_at(level, pool(1, false)), 16 * 16, 0.01) << level;
    EXPECT_NEAR(loss.read(), 16 * 16 * (level + 0.5), 0.01) << level;
  }
  EXPECT_NEAR(growth_at(5, pool(2, false)), of_distance, 0.01);
  EXPECT_NEAR(growth_at(5, pool(1, true)), of_distance, 0.01);
}

TEST_F(LevelSetZeros, ABoxAndItsCavityHaveTheirVolumesAndGrowByTheirAreas) {
  const auto half_side = [](const Point& x) { return x.cwiseAbs().maxCoeff(); };
  EXPECT_NEAR(growth_at(5, [&] { sample_level_set(phi, cube(12), [&](Point x) { return half_side(x) - p[0]; }); }), 600,
              1);
  EXPECT_NEAR(loss.read(), 1000, 0.02);
  EXPECT_NEAR(surface_area(phi), 600, 0.02);
  const auto hollow = [&](Point x) { return abs(half_side(x) - 5) - p[0]; };
  EXPECT_NEAR(growth_at(2, [&] { sample_level_set(phi, cube(12), hollow); }), 6 * (14 * 14 + 6 * 6), 1);
  EXPECT_NEAR(loss.read(), 14 * 14 * 14 - 6 * 6 * 6, 0.05);
}

TEST_F(LevelSetZeros, ATiltedPoolAndACylinderGrowByTheirAreasAtEveryHeight) {
  if (on_simulator()) GTEST_SKIP() << "too slow to simulate";
  for (const double height : {4.1, 4.5, 4.9}) {
    for (const double tilt : {0.02, 0.2}) {
      const auto pool = [&](Point x) { return (x.y() - p[0] - tilt * x.x()) / std::hypot(1, tilt); };
      EXPECT_NEAR(growth_at(height, [&] { sample_level_set(phi, {{-8, 0, -8}, {8, 10, 8}}, pool); }), 16 * 16,
                  1 + 20 * tilt)
          << height << " " << tilt;
    }
    const auto cylinder = [&](Point x) { return max(hypot(x.x() - 0.2, x.z() - 0.3) - 8.1, abs(x.y()) - p[0]); };
    EXPECT_NEAR(growth_at(height, [&] { sample_level_set(phi, cube(14), cylinder); }), 2 * pi * 8.1 * 8.1, 4) << height;
  }
}

TEST_F(LevelSetZeros, BoxesAndCavitiesOfAnySizeHaveTheirMeasures) {
  std::mt19937 random(1);
  const auto near_whole = [&](int whole) {
    return whole + std::array{0.0, 1e-9, -1e-9, 1e-3, -1e-3, 0.3, 0.5, -0.2}[random() % 8];
  };
  const auto corner = [&](int whole) { return Eigen::Vector3d::NullaryExpr([&] { return near_whole(whole); }).eval(); };
  const auto area_of = [](const Eigen::Vector3d& s) { return 2 * (s.x() * s.y() + s.y() * s.z() + s.z() * s.x()); };
  for (int trial = 0; trial < (on_simulator() ? 1 : 30); ++trial) {
    const Eigen::AlignedBox3d outer(corner(-8), corner(8));
    const Eigen::AlignedBox3d inner(corner(-2), corner(2));
    sample_level_set(phi, cube(13), [&](Point x) {
      return max(brick(outer.min(), outer.max())(x), -brick(inner.min(), inner.max())(x));
    });
    EXPECT_NEAR(enclosed_volume(phi), outer.volume() - inner.volume(), 0.05) << trial;
    EXPECT_NEAR(surface_area(phi), area_of(outer.sizes()) + area_of(inner.sizes()), 0.05) << trial;
  }
}

TEST_F(LevelSetZeros, RoundingDoesNotBevelABox) {
  const Body<float, 2> square(context, {.background = 0.3F, .interior = -0.3F});
  for (const float half : {0.3F, 0.5F, 0.7F, 0.9F, 1.3F}) {
    const auto distance = [&](Vector<float, 2> x) { return x.cwiseAbs().maxCoeff() - half; };
    sample_level_set(square.phi, cube<2>(20), distance, {.cell_size = 0.1});
    EXPECT_NEAR(enclosed_volume(square.phi, {.cell_size = 0.1}), 4 * half * half, 1e-4) << half;
  }
}

TEST_F(LevelSetZeros, RedistancingKeepsTheCornersOfABox) {
  for (const double half : {5.0, 4.9}) {
    sample_level_set(phi, cube(10), brick(half));
    redistance(phi);
    EXPECT_NEAR(phi.read({5, 5, -5}), std::sqrt(3) * (5 - half), 1e-12);
    EXPECT_NEAR(phi.read({5, 0, -5}), std::sqrt(2) * (5 - half), 1e-12);
    // Upwind differences overestimate the distance from a point.
    EXPECT_LT(largest_error(phi, cube(10), brick(half)), 0.6) << half;
  }
}

TEST_F(LevelSetZeros, BoxesThatAbutHaveNoWallBetweenThem) {
  const Body<double, 3> other(context);
  for (const double half : {5.0, 5.3}) {
    sample_level_set(phi, cube(10), brick(half));
    const double area = surface_area(phi);
    const auto left = brick({-half, -half, -half}, {0, half, half});
    const auto front = brick({0, -half, -half}, {half, 0, half});
    const auto back = brick({0, 0, -half}, {half, half, half});
    sample_level_set(phi, cube(10), left);
    for (const auto& part : {front, back}) {
      sample_level_set(other.phi, cube(10), part);
      combine(phi, other.phi, Csg::union_);
    }
    EXPECT_NEAR(surface_area(phi), area, 0.02) << half;
    sample_level_set(phi, cube(10), [&](Point x) { return min(left(x), min(front(x), back(x))); });
    EXPECT_NEAR(surface_area(phi), area, 0.02) << half;
    redistance(phi);
    EXPECT_EQ(phi.read({0, 0, 0}), -3);
  }
}

TEST_F(LevelSetZeros, SpheresThatTouchAndTheirCavitiesKeepTheirZeros) {
  const auto pair = [](const auto& x) {
    using std::min;
    return min(sphere(4, {-4, 0, 0})(x), sphere(4, {4, 0, 0})(x));
  };
  sample_level_set(phi, cube(12), pair);
  EXPECT_LT(largest_error(phi, cube(12), pair), 1e-12);
  const auto shell = [](const auto& x) {
    using std::abs;
    return abs(sphere(6)(x)) - 2;
  };
  sample_level_set(phi, cube(12), shell);
  EXPECT_LT(largest_error(phi, cube(12), shell), 1e-12);
}

}  // namespace
}  // namespace lacuna::testing
