#include "tests/spatial/contact/block.hpp"
#include "tests/spatial/contact/fixture.hpp"
#include "tests/spatial/contact/scenes.hpp"

namespace lacuna::testing {
namespace {

constexpr double g = 9.81;
constexpr double dt = SlidingBlock::time_step;

/// Tilting gravity tilts the floor. Downhill is at an angle to the axes.
const Vector3d downhill(0.6, 0, 0.8);
Vector3d gravity_on(double slope) { return g * (slope * downhill - Vector3d::UnitY()) / std::hypot(slope, 1); }

class Friction : public SharedContextTest {
 protected:
  void SetUp() override {
    if (on_simulator()) GTEST_SKIP() << "dozens of searches take too long on the simulator";
  }

  SlidingBlock settled_block(double friction) {
    SlidingBlock block(context, friction);
    block.run(15, gravity_on(0));
    return block;
  }
};

TEST_F(Friction, ABlockSticksOnASlopeBelowTheCoefficient) {
  SlidingBlock block = settled_block(0.5);
  block.run(40, gravity_on(0.48));
  const double sticking_distance = 1e-5;
  EXPECT_LT(block.velocity().norm() * dt, sticking_distance);
}

TEST_F(Friction, ABlockSlidesDownASteeperSlopeWithCoulombsAcceleration) {
  for (const auto& [friction, slope] : {std::pair(0.5, 0.52), {0.5, 1.0}, {0.1, 0.3}, {0.0, 0.3}}) {
    SlidingBlock block = settled_block(friction);
    block.run(20, gravity_on(slope));
    const Vector3d before = block.velocity();
    block.run(20, gravity_on(slope));
    const Vector3d expected = g * (slope - friction) / std::hypot(slope, 1) * downhill;
    EXPECT_LT(((block.velocity() - before) / (20 * dt) - expected).norm(), 0.002 * expected.norm()) << slope;
  }
}

TEST_F(Friction, AMovingFloorBringsABlockUpToItsSpeed) {
  SlidingBlock block = settled_block(0.5);
  block.run(10, gravity_on(0), downhill);
  EXPECT_NEAR(block.velocity().dot(downhill), 0.5 * g * 10 * dt, 0.005);
  block.run(20, gravity_on(0), downhill);
  EXPECT_LT((block.velocity() - downhill).norm(), 1e-4);
}

struct FloatScene {
  double floor_size = 10;
  double offset = 0;     // of the whole scene along x
  double bystander = 0;  // the x of a node that touches nothing
  bool is_bystander_fixed = true;
  double sticking_distance = 1e-5;
};

/// How far a particle moves in 20 steps of this sideways acceleration. Friction can take away up to 2e-4 of it.
double distance_slid(Context& context, const FloatScene& given, float push) {
  const double size = given.floor_size;
  Scene scene = triangle({-size, 0, -size}, {-size, 0, 2 * size}, {2 * size, 0, -size});
  scene.add(particle({0, 9e-4, 0}));
  scene.points.emplace_back(given.bystander, 5, 0);
  for (Vector3d& point : scene.points) point.x() += given.offset;
  World<float> world(
      context, scene,
      {.barrier_width = 1e-3, .stiffness = 1e4, .friction = 0.2, .sticking_distance = given.sticking_distance});
  world.energy.fix(given.is_bystander_fixed ? std::vector{0, 1, 2, 4} : std::vector{0, 1, 2});
  const Array<Eigen::Vector3f> targets = world.add_springs(1e4);
  Eigen::Vector3f last = world.x.read(3);
  for (int step = -10; step < 20; ++step) {
    const Eigen::Vector3f now = world.x.read(3);
    targets.write(3, now + (now - last) + Eigen::Vector3f(step < 0 ? 0 : push, -1e-3F, 0));
    last = now;
    EXPECT_TRUE(minimize(world.energy).ok());
  }
  return world.x.read(3).x() - given.offset;
}

TEST_F(Friction, HoldsOrGivesWayInFloatThoughTheStickingDistanceIsBelowRounding) {
  for (const FloatScene& scene : {FloatScene{.floor_size = 500},
                                  {.bystander = 5000},
                                  {.bystander = 500, .is_bystander_fixed = false},
                                  {.bystander = 1e6, .is_bystander_fixed = false},
                                  {.sticking_distance = 1e-7},
                                  {.offset = 300}}) {
    const double rounding = std::numeric_limits<float>::epsilon() * scene.offset;
    EXPECT_NEAR(distance_slid(context, scene, 5e-4F), 210 * 3e-4, 1e-4 + 210 * rounding) << scene.bystander;
    EXPECT_LE(distance_slid(context, scene, 1e-4F), 20 * std::max(scene.sticking_distance, 2 * rounding));
  }
}

/// The heights of a particle that is thrown at the floor, and is then pressed on it ever more lightly.
std::vector<double> heights_beside(Context& context, double bystander) {
  Scene scene = floor_at(0);
  scene.add(particle({0, 3e-3, 0}));
  scene.add(particle({bystander, 5, 0}));
  World<float> world(context, scene, {.barrier_width = 1e-3, .stiffness = 1e4, .friction = 0.2});
  world.energy.fix({0, 1, 2});
  const Array<Eigen::Vector3f> targets = world.add_springs(1e4);
  // Far away, this force is too weak to move the bystander, and so is never balanced.
  world.energy.add_term("wind", [](Int n, Vector<float, 3> p) { return select(n == 4, 0.5F * p.x(), 0.F); });
  std::vector<double> heights;
  for (const float aim : {-1e-3F, -2e-2F, -0.09F, -1e-4F, 8e-4F, 2e-3F, -5e-3F}) {
    targets.write(3, {0, aim, 0});
    targets.write(4, targets.read(4) + Eigen::Vector3f(0, 1e-3F, 0));
    const MinimizeReport report = minimize(world.energy);
    EXPECT_TRUE(report.ok()) << report.message;
    const double height = heights.emplace_back(world.x.read(3).y());
    const double y = std::min(height * height / 1e-6, 1.0);
    const double push = 2 * height * (1 - y) * ((1 - y) / y - 2 * std::log(y));  // over the stiffness
    EXPECT_NEAR(push, height - aim, 1e-6 + 1e-3 * push) << bystander << " " << aim;
  }
  return heights;
}

TEST_F(Friction, ADistantFreeNodeLeavesTheBarrierItsAccuracyInFloat) {
  const std::vector<double> alone = heights_beside(context, 1);
  for (const double bystander : {3e3, 1e5, 1e7}) {
    for (std::size_t step = 0; const double height : heights_beside(context, bystander))
      EXPECT_NEAR(height, alone[step++], 1e-8) << bystander;
  }
}

}  // namespace
}  // namespace lacuna::testing
