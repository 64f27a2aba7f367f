#include "tests/spatial/meshes/level_set_fixture.hpp"

namespace lacuna::testing {
namespace {

TriangleMesh shuffled_facing(TriangleMesh mesh, int one_in, unsigned seed) {
  std::mt19937 random(seed);
  for (Eigen::Vector3i& corners : mesh.elements) {
    if (random() % one_in == 0) std::swap(corners[0], corners[1]);
  }
  return mesh;
}

TEST_F(MeshToLevelSet, IsTheExactDistanceWhicheverWayTheTrianglesFace) {
  const TriangleMesh torus = transformed(bumpy_torus(5), turn * Eigen::Scaling(6.0));
  for (const TriangleMesh& mesh : {torus, inside_out(torus), unwelded(shuffled_facing(torus, 2, 1))})
    expect_distances(mesh, torus);
}

TEST_F(MeshToLevelSet, HasACavityWhereANestedSurfaceFacesTheOtherWay) {
  const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of(inner)));
  TriangleMesh flawed = hollow;
  for (const int triangle : {0, 12}) flawed.elements[triangle].reverseInPlace();
  for (const TriangleMesh& mesh : {hollow, inside_out(hollow), flawed}) expect_distances(mesh, hollow);
  const TriangleMesh with_island = joined(hollow, cube_mesh(1.2));
  expect_distances(inside_out(with_island), with_island);
}

TEST_F(MeshToLevelSet, UnitesCavitiesThatOverlap) {
  const Eigen::AlignedBox3d first = box({-5.5, -3.5, -3.5}, {1.5, 3.5, 3.5});
  for (const Eigen::AlignedBox3d& second :
       {box({-1.5, -2.5, -2.5}, {5.5, 2.5, 2.5}), box({-4.5, -2.5, -2.5}, {2.5, 4.5, 4.5})}) {
    const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of({first, second})));
    const TriangleMesh surface = surface_of(outer, {first, second});
    expect_distances(hollow, surface);
    expect_distances(transformed(inside_out(hollow), turn), transformed(surface, turn));
  }
}

/// A square across the x axis.
TriangleMesh sheet_at(double x, double half) {
  return {{{x, -half, -half}, {x, half, -half}, {x, half, half}, {x, -half, half}}, {{0, 1, 2}, {0, 2, 3}}};
}

TEST_F(MeshToLevelSet, HasNoInsideBetweenSheets) {
  for (const TriangleMesh& other : {sheet_at(2.3, 15), inside_out(sheet_at(2.3, 15)), sheet_at(-0.6, 12)}) {
    const TriangleMesh sheets = joined(sheet_at(-2.3, 15), other);
    level_set_from_mesh(phi, sheets);
    for (int x = -5; x <= 5; ++x)
      EXPECT_NEAR(phi.read({x, 1, 2}), std::min(brute_distance(sheets, Eigen::Vector3d(x, 1, 2)), 2.0), 1e-9) << x;
  }
}

TEST_F(MeshToLevelSet, IgnoresAnOpenPieceThatIsBuried) {
  TriangleMesh cup = mesh_of(inner);
  cup.elements.erase(cup.elements.begin() + 2, cup.elements.begin() + 4);
  for (const TriangleMesh& buried : {sheet_at(0.3, 5.2), inside_out(sheet_at(0.3, 5.2)), cup})
    expect_distances(joined(mesh_of(outer), buried), mesh_of(outer));
}

TEST_F(MeshToLevelSet, HasAnInsideBetweenWallsThatDoNotQuiteMeet) {
  TriangleMesh walls;
  for (const Eigen::Vector3d& normal : Places{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
    const Eigen::Affine3d facing(Eigen::Quaterniond::FromTwoVectors(Eigen::Vector3d::UnitX(), normal));
    walls = joined(walls, transformed(joined(sheet_at(6.5, 5.5), inside_out(sheet_at(-6.5, 5.5))), facing));
  }
  level_set_from_mesh(phi, walls);
  EXPECT_EQ(phi.read({0, 0, 0}), -2);
  EXPECT_NEAR(phi.read({6, 0, 0}), -0.5, 1e-9);
}

TEST_F(MeshToLevelSet, IgnoresABodyThatIsBuriedInAnother) {
  expect_distances(joined(mesh_of(outer), mesh_of(inner)), mesh_of(outer));
}

TEST_F(MeshToLevelSet, KeepsAGapOfLessThanACell) {
  const TriangleMesh mesh = mesh_of({box({-6, -4, -4}, {-0.4, 4, 4}), box({0.4, -4, -4}, {6, 4, 4})});
  expect_distances(mesh, mesh);
  EXPECT_NEAR(phi.read({0, 0, 0}), 0.4, 1e-12);
}

TEST_F(MeshToLevelSet, UnitesBodiesThatOverlapOrAbut) {
  const Eigen::AlignedBox3d first = box({-6, -4, -4}, {1, 4, 4});
  for (const Eigen::AlignedBox3d& second : {box({-2.5, -1, 0.5}, {6, 7, 7}), box({-2, -4, -4}, {6, 4, 4}),
                                            box({1, -4, -4}, {6, 4, 4}), box({1, -2, -6}, {6, 3, 2}), first}) {
    const TriangleMesh surface = surface_of({first, second});
    expect_distances(mesh_of({first, second}), surface);
    const TriangleMesh opposed = joined(mesh_of({first}), inside_out(mesh_of({second})));
    expect_distances(transformed(opposed, turn), transformed(surface, turn));
  }
}

TEST_F(MeshToLevelSet, UnitesRandomBoxesAroundACavity) {
  for (int seed = 0; seed < (on_simulator() ? 1 : 2); ++seed) {
    const Places corners = random_points(6, 6, seed);
    Boxes bodies{box({-5, -5, -5}, {5, 5, 2})};
    for (int k = 0; k < 4; k += 2) bodies.push_back(box(corners[k], corners[k]).extend(corners[k + 1]));
    const Boxes cavity{box({-3, -3, -3}, {3, 3, 1})};
    expect_distances(transformed(joined(mesh_of(bodies), inside_out(mesh_of(cavity))), turn),
                     transformed(surface_of(bodies, cavity), turn));
  }
}

TEST_F(MeshToLevelSet, IsNowhereShallowerThanEitherOfTwoCurvedBodies) {
  const TriangleMesh first =
      transformed(bumpy_torus(on_simulator() ? 6 : 40), Eigen::Affine3d(Eigen::Scaling(on_simulator() ? 6 : 1 / 0.03)));
  const TriangleMesh second =
      transformed(first, Eigen::Affine3d(Eigen::AngleAxisd(1.2, Eigen::Vector3d(1, 0.3, 0).normalized())));
  const Field<double, 3> one = phi.clone();
  const Field<double, 3> other = phi.clone();
  level_set_from_mesh(one, first);
  level_set_from_mesh(other, second);
  level_set_from_mesh(phi, joined(first, second));
  const Eigen::Vector2d excess = kernel(context, "compare", [&] {
    Vector<double, 2> most;
    for_each(phi, [&](Index<3> cell) {
      const Double least = min(one[cell], other[cell]);
      most[0] = max(most[0], phi[cell] - least);
      most[1] = max(most[1], select(least > 0, least - phi[cell], 0.0));
    });
    return most;
  })();
  EXPECT_LT(excess[0], 5e-3) << "a buried part was kept";
  EXPECT_LT(excess[1], 5e-3) << "the distance outside is that to the nearer body";
}

TEST_F(MeshToLevelSet, ClosesTheGapsThatRoundingLeavesBetweenBlocks) {
  Boxes blocks;
  for (int n = 0; n < 8; ++n)
    blocks.push_back(box({0, 0, 0}, {0, 0, 0}).extend(box_mesh({-6, -6, -6}, {6, 6, 6}).points[n]));
  for (const unsigned seed : {1, 2}) expect_distances(shuffled_facing(mesh_of(blocks), 3, seed), cube_mesh(6));
  TriangleMesh rough = mesh_of(blocks);
  for (int n = 0; const Eigen::Vector3d& noise : random_points(64, 1e-5, 1)) rough.points[n++] += noise;
  expect_distances(rough, cube_mesh(6), 3e-3);
}

TEST_F(MeshToLevelSet, KeepsAFaceThatAnotherBodyTouchesAtOnePoint) {
  const TriangleMesh spike{{{2, -2, 6}, {0, -3, 9}, {4, -3, 9}, {2, 0, 9}},
                           {{0, 2, 1}, {0, 3, 2}, {0, 1, 3}, {1, 2, 3}}};
  for (const Eigen::Vector3d& step : Places{{0, 0, 0}, {-3.2, -1.6, 0}, {1.6, -1.6, 0}, {1.6, 3.2, 0}}) {
    const TriangleMesh mesh = joined(cube_mesh(6), transformed(spike, Eigen::Affine3d(Eigen::Translation3d(step))));
    expect_distances(mesh, mesh);
  }
}

TEST_F(MeshToLevelSet, CapsAHole) {
  TriangleMesh open = inside_out(cube_mesh(12.5));
  open.elements.erase(open.elements.begin() + 2, open.elements.begin() + 4);  // the top
  level_set_from_mesh(phi, open);
  for (int z = -16; z <= 16; ++z)
    EXPECT_NEAR(phi.read({1, 2, z}), std::clamp(std::abs(z) - 12.5, -2.0, 2.0), 0.02) << z;
  EXPECT_NEAR(enclosed_volume(phi), 25 * 25 * 25, 150);
}

TEST_F(MeshToLevelSet, HasAnInsideThoughNoTwoTrianglesJoin) {
  for (const TriangleMesh& whole : {cube_mesh(6.5), transformed(bumpy_torus(6), turn * Eigen::Scaling(6.0))}) {
    TriangleMesh cracked = unwelded(shuffled_facing(whole, 2, 3));
    for (int n = 0; const Eigen::Vector3d& noise : random_points(std::ssize(cracked.points), 0.005, 1))
      cracked.points[n++] += noise;
    expect_distances(cracked, whole, 0.02);
  }
}

TEST_F(MeshToLevelSet, HasDerivativesByThePointsUnlessPartIsBuried) {
  const TriangleMesh mesh = box_mesh({-2.1, -1.3, -1.6}, {1.7, 2.2, 1.4});
  const Array<Eigen::Vector3d> points(context, transformed(mesh, turn).points, {.differentiable = true});
  const Scalar<double> loss(context, {.differentiable = true});
  std::vector<Eigen::Vector3i> triangles = mesh.elements;
  const auto program = [&] {
    level_set_from_mesh(phi, points, {context, triangles}, {.cell_size = 0.9});
    kernel(context, "probe", [&] { loss.value() = phi(1, 1, 1) + 2 * phi(-3, 0, 1) + 3 * phi(0, 2, -2); })();
  };
  const GradientReport report = check_gradients(context, program, loss, {points}, {.directions = 1});
  EXPECT_TRUE(report.ok()) << report.table();
  EXPECT_GT(std::abs(report.inputs[0].derivative), 1e-3);
  triangles.emplace_back(0, 3, 7);
  EXPECT_TRUE(throws<UsageError>([&] { Tape(context).record(program); }, "buried", "no_grad"));
}

TEST_F(MeshToLevelSet, RefusesABadMeshAndKeepsTheField) {
  level_set_from_mesh(phi, cube_mesh(2.5));
  TriangleMesh mesh = cube_mesh(3);
  mesh.points[2].x() = 1e12;
  EXPECT_TRUE(throws<UsageError>([&] { level_set_from_mesh(phi, mesh); }, "larger cells"));
  mesh.points[2].x() = NAN;
  EXPECT_TRUE(throws<UsageError>([&] { level_set_from_mesh(phi, mesh); }, "point 2"));
  EXPECT_EQ(phi.read({2, 0, 0}), -0.5);
  level_set_from_mesh(phi, {});
  EXPECT_EQ(tree.active_count(phi.node()), 0);
  EXPECT_EQ(phi.read({0, 0, 0}), 2);
}

}  // namespace
}  // namespace lacuna::testing
