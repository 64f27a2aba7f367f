#include "tests/support/errors.hpp"

#include "tests/spatial/contact/fixture.hpp"
#include "tests/spatial/contact/scenes.hpp"

namespace lacuna::testing {
namespace {

using ContactErrors = SharedContextTest;

const ContactOptions plain{.barrier_width = 0.01, .stiffness = 100};

Scene floor_and(const Scene& body) {
  Scene scene = floor_at(0);
  scene.add(body);
  return scene;
}

TEST_F(ContactErrors, NameTheSettingThatIsOutOfRange) {
  const auto expect_refusal = [&](const ContactOptions& options, const char* words) {
    EXPECT_TRUE(throws<UsageError>([&] { World(context, floor_at(0), options); }, words));
  };
  expect_refusal({.stiffness = 1}, "barrier_width");
  expect_refusal({.barrier_width = NAN, .stiffness = 1}, "barrier_width");
  expect_refusal({.barrier_width = 1}, "stiffness");
  expect_refusal({.barrier_width = 1, .stiffness = 1, .thickness = -1}, "thickness");
  expect_refusal({.barrier_width = 1, .stiffness = 1, .friction = INFINITY}, "friction");
  expect_refusal({.barrier_width = 1, .stiffness = 1, .sticking_distance = 0}, "sticking_distance");
  const World world(context, floor_at(0), plain);
  world.contact.stiffness().write(-1);
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(world.energy); }, "stiffness"));
}

TEST_F(ContactErrors, RefuseBadHandlesAndSizes) {
  const World world(context, floor_at(0), plain);
  EXPECT_TRUE(throws<UsageError>([&] { add_contact(world.energy, world.triangles, plain); }, "has contact already"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)world.safe_step(Eigen::VectorXd::Zero(6)); }, "does not match"));
  EXPECT_TRUE(throws<UsageError>([&] { Contact<double>().restart(); }, "empty"));
}

TEST_F(ContactErrors, NameANodeThatIsOutOfRangeOrNotFinite) {
  EXPECT_TRUE(throws<UsageError>([&] { World(context, {floor_at(0).points, {{0, 1, -1}}}, plain); }, "has node -1"));
  EXPECT_TRUE(throws<NumericalError>([&] { World(context, floor_and(particle({0, NAN, 0})), plain); }, "node 3"));
  const World world(context, floor_and(particle({0, 1, 0})), plain);
  EXPECT_TRUE(throws<NumericalError>([&] { (void)world.safe_step(Eigen::VectorXd::Constant(12, NAN)); }, "node 0"));
  world.x.write(3, {INFINITY, 0, 0});
  EXPECT_TRUE(throws<NumericalError>([&] { (void)world.energy.value(); }, "node 3"));
  EXPECT_TRUE(throws<NumericalError>([&] { (void)minimize(world.energy); }, "node 3"));
  world.x.write(3, {0, 1, 0});
  world.triangles.write(1, {3, 3, 4});
  EXPECT_TRUE(throws<UsageError>([&] { (void)world.energy.value(); }, "has node 4"));
}

TEST_F(ContactErrors, RefuseAStartThatIntersectsUntilItIsMended) {
  World world(context, floor_and(triangle({0, -1, 0}, {1, 1, 0}, {0, 1, 1})), plain);
  const Array<Vector3d> targets = world.add_springs(1);
  const char* const words = "the edge (3, 4) and triangle 0 (0, 1, 2) intersect";
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(world.energy); }, words));
  EXPECT_TRUE(throws<UsageError>([&] { (void)world.energy.hessian(); }, words));
  EXPECT_TRUE(throws<UsageError>([&] { (void)world.safe_step(Eigen::VectorXd::Zero(18)); }, words));
  world.move({3, 4, 5}, {0, 2, 0});
  targets.assign(world.x);
  EXPECT_TRUE(minimize(world.energy).ok());
}

/// The tetrahedra of an octahedron around node 0, which is the first of its seven.
std::vector<Eigen::Vector4i> octahedron_from(int first) {
  std::vector<Eigen::Vector4i> tetrahedra;
  tetrahedra.reserve(8);
  for (int k = 0; k < 8; ++k) tetrahedra.emplace_back(Eigen::Array4i(0, 1 + k % 2, 3 + k / 2 % 2, 5 + k / 4) + first);
  return tetrahedra;
}

class NestedBodies : public SharedContextTest {
 protected:
  Scene octahedron(double r) const {
    return {{{0, 0, 0}, {r, 0, 0}, {-r, 0, 0}, {0, r, 0}, {0, -r, 0}, {0, 0, r}, {0, 0, -r}},
            boundary_of({context, octahedron_from(0)}).to_vector()};
  }

  World<> around(const Scene& body) const {
    Scene scene = octahedron(10);
    scene.add(body);
    return {context, scene, plain};
  }

  void add_term(const World<>& world, const std::string& name, const std::vector<Eigen::Vector4i>& elements) const {
    using Node = Vector<double, 3>;
    world.energy.add_term(name, Array<Eigen::Vector4i>(context, elements),
                          [](Int, Node a, Node b, Node c, Node d) { return (a + b - c - d).squaredNorm(); });
  }
};

TEST_F(NestedBodies, NothingMayStartInsideASolidUnlessBothAreFixed) {
  for (const Scene& body : {octahedron(1), particle({1, 2, 3})}) {
    const World world = around(body);
    EXPECT_EQ(world.contact.pair_count(), 0);
    const std::vector<Eigen::Vector4i> solid = octahedron_from(0);
    add_term(world, "soft", {solid.begin(), solid.begin() + 3});
    add_term(world, "hard", {solid.begin() + 3, solid.end()});
    EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(world.energy); }, "inside another solid", "move them"));
    std::vector<int> nodes(world.x.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    world.move({nodes.begin() + 7, nodes.end()}, {7, 7, 0});
    EXPECT_EQ(world.contact.pair_count(), 0);
    world.move({nodes.begin() + 7, nodes.end()}, {-7, -7, 0});
    EXPECT_TRUE(throws<UsageError>([&] { (void)world.energy.value(); }, "inside another solid"));
    world.energy.fix(nodes);
    EXPECT_EQ(world.contact.pair_count(), 0);
  }
}

TEST_F(NestedBodies, ASolidMayStartInsideAClothThatBends) {
  const World world = around(octahedron(1));
  add_term(world, "solid", octahedron_from(7));
  add_term(world, "hinges", {{1, 3, 5, 6}, {2, 4, 5, 6}, {1, 5, 3, 4}, {3, 6, 1, 2}});
  EXPECT_EQ(world.contact.pair_count(), 0);
}

TEST_F(NestedBodies, AShellOfFourTrianglesIsNoSolidThoughEachHingeHasAllItsNodes) {
  const std::vector<Eigen::Vector4i> tetrahedron{{0, 1, 2, 3}};
  Scene scene{{{0, 0, 0}, {9, 0, 0}, {0, 9, 0}, {0, 0, 9}}, boundary_of({context, tetrahedron}).to_vector()};
  scene.add(particle({1, 2, 3}));
  const World world(context, scene, plain);
  add_term(world, "hinges", {{0, 1, 2, 3}, {0, 2, 3, 1}, {0, 3, 1, 2}, {1, 2, 0, 3}, {1, 3, 2, 0}, {2, 3, 0, 1}});
  EXPECT_EQ(world.contact.pair_count(), 0);
  add_term(world, "solid", tetrahedron);
  EXPECT_TRUE(throws<UsageError>([&] { (void)world.energy.value(); }, "inside another solid"));
}

TEST_F(ContactErrors, RefuseAStartThatTouches) {
  const World touching(context, floor_and(particle({0, 0, 0})), plain);
  EXPECT_EQ(touching.energy.value(), INFINITY);
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(touching.energy); }, "node 3 and triangle 0 (0, 1, 2) touch"));
  const World thick(context, floor_and(particle({0, 0.1, 0})), {.barrier_width = 1, .stiffness = 1, .thickness = 0.2});
  EXPECT_EQ(thick.energy.value(), INFINITY);
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(thick.energy); }, "no further apart than the thickness"));
}

TEST_F(ContactErrors, RefuseACollapsedMeshWithoutListingItsPairs) {
  TestContext small({.memory_limit = 64 << 20});
  const World world(small, sheet(on_simulator() ? 6 : 50, [](int, int) { return Vector3d(1, 2, 3); }), plain);
  EXPECT_EQ(world.energy.value(), INFINITY);
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(world.energy); }, "touch"));
}

TEST_F(ContactErrors, DoNotCatchAFlatSheetOrObstaclesThatOverlap) {
  const Eigen::AngleAxisd turn(1, Vector3d(1, 2, 3).normalized());
  World flat(context, sheet(6, [&](int i, int j) { return (turn * Vector3d(i, 0, j)).eval(); }), plain);
  EXPECT_EQ(flat.energy.value(), 0);
  const World obstacles(context, floor_and(triangle({0, -1, 0}, {1, 1, 0}, {0, 0, 1})), plain);
  obstacles.energy.fix({0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(minimize(obstacles.energy).ok());
}

TEST_F(ContactErrors, RefuseAGuessOnlyIfItsWayMatters) {
  World world(context, floor_and(particle({0, 1, 0})), plain);
  world.energy.fix({0, 1, 2});
  world.add_springs(1).write(3, {0, -1, 0});
  world.x.write(3, {0, -1, 0});
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(world.energy); }, "meets a surface"));
  world.x.write(3, {0, 0.5, 0});
  ASSERT_TRUE(minimize(world.energy).ok());
  EXPECT_GT(world.x.read(3).y(), 0);

  world.contact.friction().write(0.5);
  world.move({3}, {1, 0, 0});
  EXPECT_TRUE(throws<UsageError>([&] { (void)minimize(world.energy); }, "friction cannot tell"));
  world.contact.restart();
  EXPECT_TRUE(minimize(world.energy).ok());
}

TEST_F(ContactErrors, ASearchGoesOnAfterItsCallbackHasThrown) {
  World world(context, floor_and(particle({0, 1, 0})), {.barrier_width = 0.01, .stiffness = 100, .friction = 0.5});
  world.energy.fix({0, 1, 2});
  world.add_springs(1).write(3, {0, -1, 0});
  EXPECT_THROW((void)minimize(world.energy, {.progress = [](const auto&) -> bool { throw std::range_error("stop"); }}),
               std::range_error);
  EXPECT_TRUE(minimize(world.energy).ok());
}

}  // namespace
}  // namespace lacuna::testing
