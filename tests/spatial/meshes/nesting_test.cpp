// Shells within shells: cavities, islands and repeats.
#include "tests/spatial/meshes/level_set_fixture.hpp"

namespace lacuna::testing {
namespace {

using Box3 = Eigen::AlignedBox3d;

/// Bodies with cavities with islands, each of which knows what it was put in. The solid is the union of the bodies,
/// each less its own cavities.
class Arrangement {
 public:
  Arrangement(unsigned seed, int bodies) : random_(seed) {
    for (int body = 0; body < bodies; ++body)
      add_within(box({-7.5, -7.5, -7.5}, {7.5, 7.5, 7.5}), -1, random_() % 2 == 0);
  }

  [[nodiscard]] bool is_inside(const Eigen::Vector3d& point) const {
    std::vector<bool> is_solid;
    is_solid.reserve(all_.size());
    for (const Nested& each : all_) is_solid.push_back(each.depth % 2 == 0 && each.bounds.contains(point));
    for (const Nested& each : all_) {
      if (each.depth % 2 == 1 && each.bounds.contains(point)) is_solid[each.parent] = false;
    }
    return std::ranges::count(is_solid, true) > 0;
  }

  [[nodiscard]] Boxes boxes() const {
    Boxes boxes;
    boxes.reserve(all_.size());
    for (const Nested& each : all_) boxes.push_back(each.bounds);
    return boxes;
  }

  /// In random order, and with a quarter of the shells twice.
  [[nodiscard]] TriangleMesh mesh(bool has_two_sided_bodies = false) {
    std::vector<Nested> shells = all_;
    std::ranges::copy_if(all_, std::back_inserter(shells), [&](const Nested&) { return random_() % 4 == 0; });
    for (int index = 0; has_two_sided_bodies && index < std::ssize(all_); ++index) {
      // The reverse of a body could pass for the host of whatever lies in it.
      const auto meets = [&](const Nested& other) {
        return other.bounds.intersects(all_[index].bounds) && !descends_from(all_[index], other);
      };
      if (all_[index].depth % 2 == 0 && std::ranges::count_if(all_, meets) == 1)
        shells.emplace_back(all_[index]).faces_out = !all_[index].faces_out;
    }
    std::ranges::shuffle(shells, random_);
    TriangleMesh mesh;
    for (const Nested& each : shells)
      mesh = joined(mesh, each.faces_out ? mesh_of({each.bounds}) : inside_out(mesh_of({each.bounds})));
    return mesh;
  }

 private:
  struct Nested {
    Box3 bounds;
    int parent;
    int depth;
    bool faces_out;
  };

  void add_within(const Box3& room, int parent, bool faces_out) {
    std::uniform_real_distribution<double> margin(0.03, 0.42);
    const auto margins = [&] { return Eigen::Vector3d::NullaryExpr([&] { return margin(random_); }).eval(); };
    const int depth = parent < 0 ? 0 : all_[parent].depth + 1;
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Box3 bounds(room.min() + margins().cwiseProduct(room.sizes()) * (depth == 0 ? 1 : 0.7),
                        room.max() - margins().cwiseProduct(room.sizes()) * (depth == 0 ? 0.4 : 0.7));
      all_.push_back({bounds, parent, depth, faces_out});
      if (is_ambiguous()) {
        all_.pop_back();
        continue;
      }
      const int own = static_cast<int>(all_.size()) - 1;
      for (auto left = random_() % std::array{4, 3, 3, 1}[depth]; left > 0; --left) add_within(bounds, own, !faces_out);
      return;
    }
  }

  [[nodiscard]] bool descends_from(const Nested& inner, const Nested& outer) const {
    return inner.parent >= 0 && (&all_[inner.parent] == &outer || descends_from(all_[inner.parent], outer));
  }

  /// Whether some box lies in boxes that it was not put in, and so could pass for theirs. An island in two cavities of
  /// one body cannot.
  [[nodiscard]] bool is_ambiguous() const {
    return std::ranges::any_of(all_, [&](const Nested& inner) {
      const auto is_in_stranger = [&](const Eigen::Vector3d& corner) {
        return std::ranges::any_of(all_, [&](const Nested& other) {
          const bool is_kin =
              descends_from(inner, other) || (other.depth % 2 == 1 && descends_from(inner, all_[other.parent]));
          return other.faces_out != inner.faces_out && !is_kin && other.bounds.contains(corner);
        });
      };
      return std::ranges::all_of(mesh_of({shrunk(inner.bounds)}).points, is_in_stranger);
    });
  }

  static Box3 shrunk(const Box3& bounds) { return {bounds.min().array() + 0.06, bounds.max().array() - 0.06}; }

  std::mt19937 random_;
  std::vector<Nested> all_;
};

/// The same surface, with a tenth of its triangles again, facing either way, and all in random order.
TriangleMesh with_strays(TriangleMesh mesh, unsigned seed) {
  std::mt19937 random(seed);
  for (std::size_t index = 0, given = mesh.elements.size(); index < given; ++index) {
    if (random() % 10 != 0) continue;
    mesh.elements.push_back(mesh.elements[index]);
    if (random() % 4 != 0) mesh.elements.back().reverseInPlace();
  }
  std::ranges::shuffle(mesh.elements, random);
  return mesh;
}

TriangleMesh two_sided(const TriangleMesh& mesh) { return joined(mesh, inside_out(mesh)); }

TriangleMesh rounded_to_float(TriangleMesh mesh) {
  for (Eigen::Vector3d& point : mesh.points) {
    for (double& coordinate : point) coordinate = static_cast<float>(coordinate);
  }
  return mesh;
}

class NestedShells : public MeshToLevelSet {
 protected:
  /// The mesh is that of `truth`, turned.
  void expect_solid(const TriangleMesh& mesh, const Arrangement& truth) {
    level_set_from_mesh(phi, mesh);
    std::vector<double> values(17 * 17 * 17);
    phi.read_box({{-8, -8, -8}, {9, 9, 9}}, values);
    for (int n = 0; n < std::ssize(values); ++n) {
      const Eigen::Vector3d cell = Eigen::Vector3i(n / 289 - 8, n / 17 % 17 - 8, n % 17 - 8).cast<double>();
      if (std::abs(values[n]) < 0.01) continue;
      ASSERT_EQ(values[n] < 0, truth.is_inside(turn.inverse() * cell)) << cell.transpose();
    }
  }

  const Boxes cavities{box({-5.5, -4.5, -4.5}, {2.5, 4.5, 4.5}), box({-2.5, -3.5, -3.5}, {5.5, 3.5, 3.5})};
};

TEST_F(NestedShells, RandomArrangementsHaveTheSignsOfTheirConstruction) {
  for (int seed = 0; seed < (on_simulator() ? 1 : 30); ++seed) {
    SCOPED_TRACE(seed);
    Arrangement truth(seed, 3);
    const TriangleMesh mesh = transformed(truth.mesh(), turn);
    expect_solid(seed % 2 == 0 ? mesh : unwelded(mesh), truth);
  }
}

TEST_F(NestedShells, RandomDefectsChangeNoSign) {
  for (int seed = 0; seed < (on_simulator() ? 1 : 40); ++seed) {
    SCOPED_TRACE(seed);
    Arrangement truth(100 + seed, 1 + seed % 3);
    const TriangleMesh mesh = with_strays(rounded_to_float(transformed(truth.mesh(true), turn)), seed);
    expect_solid(seed % 2 == 0 ? unwelded(mesh) : mesh, truth);
  }
}

TEST_F(NestedShells, AStrayCopyOfATriangleChangesNothing) {
  const Boxes halves{box({-4, -3, -3}, {0, 3, 3}), box({0, -3, -3}, {4, 3, 3})};
  for (const Boxes& hollows : {inner, halves}) {
    const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of(hollows)));
    const TriangleMesh surface = surface_of(outer, hollows);
    for (int first = 12; first < std::ssize(hollow.elements); first += on_simulator() ? 24 : 2) {
      SCOPED_TRACE(first);
      TriangleMesh mesh = hollow;
      for (int index = first; index < first + (on_simulator() ? 1 : 2); ++index) {
        mesh.elements.emplace_back(hollow.elements[index].reverse());
        expect_distances(mesh, surface);
        expect_distances(unwelded(mesh), surface);
      }
    }
  }
}

TEST_F(NestedShells, ACavityStaysThoughAWallDividesIt) {
  const Boxes halves{box({-4, -3, -3}, {0.5, 3, 3}), box({0.5, -3, -3}, {4, 3, 3})};
  TriangleMesh mesh = joined(mesh_of(outer), inside_out(mesh_of(halves)));
  mesh.elements.erase(mesh.elements.begin() + 22, mesh.elements.begin() + 24);  // one side of the wall
  expect_distances(unwelded(mesh), surface_of(outer, halves));
}

TEST_F(NestedShells, TwoSidedShellsNestInASoupToo) {
  const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of(inner)));
  const TriangleMesh with_island = joined(hollow, cube_mesh(1.5));
  for (const TriangleMesh& mesh : {joined(with_island, inside_out(cube_mesh(1.5))),
                                   joined(with_island, inside_out(mesh_of(outer))), two_sided(with_island)}) {
    expect_distances(mesh, with_island);
    expect_distances(with_strays(unwelded(mesh), 1), with_island);
  }
}

TEST_F(NestedShells, TwoSidedBlocksThatShareFacesAreUnited) {
  Boxes blocks;
  for (const Eigen::Vector3d& corner : cube_mesh(2).points)
    blocks.push_back(box(corner, corner).extend(Eigen::Vector3d::Zero()));
  const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of(inner)));
  const TriangleMesh with_island = joined(hollow, two_sided(mesh_of(blocks)));
  for (const TriangleMesh& mesh : {with_island, unwelded(with_island)})
    expect_distances(mesh, joined(hollow, cube_mesh(2)));

  // A quarter turn gives the shared face its other diagonal.
  const Eigen::Affine3d quarter(Eigen::Matrix3d{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}});
  const TriangleMesh halves =
      joined(box_mesh({-2, -2, -2}, {0, 2, 2}), transformed(box_mesh({0, -2, -2}, {2, 2, 2}), quarter));
  expect_distances(unwelded(joined(hollow, two_sided(halves))), joined(hollow, cube_mesh(2)));

  const TriangleMesh upright = box_mesh({0, -4, -4}, {6, 4, 4});
  const Eigen::Affine3d shear(Eigen::Matrix3d{{1, 0, 0}, {0.5, 1, 0}, {0, 0, 1}});
  level_set_from_mesh(phi, two_sided(joined(upright, transformed(upright, shear))));
  for (int y = -3; y <= 6; ++y) EXPECT_LT(phi.read({5, y, 0}), 0) << "blocks on one side of a face overlap, at " << y;
}

TEST_F(NestedShells, ACavityHollowsEveryBodyThatEnclosesIt) {
  for (const Eigen::AlignedBox3d& second :
       {box({-6, -6, -6}, {6, 6, 6}), outer[0].translated(Eigen::Vector3d(1e-2, 0, 0)),
        outer[0].translated(Eigen::Vector3d(1, 0.5, 0))}) {
    const Boxes bodies{outer[0], second};
    expect_distances(joined(mesh_of(bodies), inside_out(mesh_of(inner))),
                     joined(surface_of(bodies), inside_out(mesh_of(inner))));
  }
  const Boxes nested{outer[0], box({-6, -6, -6}, {6, 6, 6})};
  expect_distances(joined(mesh_of(nested), inside_out(mesh_of(cavities))), surface_of(outer, cavities));
  const Boxes overlapping{box({-7, -7, -7}, {1.5, 7, 7}), box({-1.5, -7, -7}, {7, 7, 7})};
  expect_distances(joined(mesh_of(overlapping), inside_out(mesh_of(inner))), surface_of(outer, inner));
}

TEST_F(NestedShells, RoundingLeavesNoSeamInACavity) {
  const auto halves_of = [](double half) {
    return mesh_of({box({-half, -half, -half}, {0, half, half}), box({0, -half, -half}, {half, half, half})});
  };
  const TriangleMesh hollow = joined(cube_mesh(7), inside_out(cube_mesh(4)));
  for (int seed = 0; seed < (on_simulator() ? 1 : 6); ++seed) {
    SCOPED_TRACE(seed);
    const Eigen::Affine3d motion(Eigen::AngleAxisd(seed, random_points(1, 1, seed)[0].normalized()));
    for (TriangleMesh mesh :
         {joined(halves_of(7), inside_out(cube_mesh(4))), joined(cube_mesh(7), inside_out(halves_of(4)))}) {
      expect_distances(rounded_to_float(transformed(mesh, motion)), transformed(hollow, motion), 3e-3);
      for (int n = 0; const Eigen::Vector3d& noise : random_points(std::ssize(mesh.points), 1e-5, seed))
        mesh.points[n++] += noise;
      expect_distances(transformed(mesh, motion), transformed(hollow, motion), 3e-3);
    }
  }
}

TEST_F(NestedShells, ARandomArrangementHasItsDistances) {
  Arrangement truth(3, 1);
  expect_distances(truth.mesh(),
                   surface_where(truth.boxes(), [&](const auto& point) { return truth.is_inside(point); }));
}

TEST_F(NestedShells, AShellThatIsRepeatedCountsOnce) {
  const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of(inner)));
  TriangleMesh listed_twice = hollow;
  listed_twice.elements.insert(listed_twice.elements.end(), hollow.elements.begin() + 12, hollow.elements.end());
  const Eigen::Affine3d quarter(Eigen::AngleAxisd(std::numbers::pi / 2, Eigen::Vector3d::UnitX()));
  for (const TriangleMesh& mesh :
       {listed_twice, unwelded(joined(hollow, hollow)), joined(inside_out(mesh_of(outer)), hollow),
        joined(hollow, transformed(mesh_of(outer), quarter))})
    expect_distances(mesh, hollow);
  expect_distances(joined(hollow, mesh_of(inner)), mesh_of(outer));
}

TEST_F(NestedShells, AnIslandStaysWhereCavitiesOverlap) {
  const TriangleMesh hollow = joined(mesh_of(outer), inside_out(mesh_of(cavities)));
  const TriangleMesh surface = joined(surface_of(outer, cavities), cube_mesh(1.5));
  expect_distances(joined(hollow, cube_mesh(1.5)), surface);
  expect_distances(inside_out(joined(hollow, cube_mesh(1.5))), surface);
}

TEST_F(NestedShells, CavitiesThatAbutHaveNoWallAndOneMayLieInSeveralBodies) {
  const Boxes halves{box({-4, -3, -3}, {0, 3, 3}), box({0, -2, -2}, {4, 2, 2})};
  expect_distances(joined(mesh_of(outer), inside_out(mesh_of(halves))), surface_of(outer, halves));
  const Boxes blocks{box({-7, -7, -7}, {0.5, 7, 7}), box({0.5, -7, -7}, {7, 7, 7})};
  expect_distances(joined(mesh_of(blocks), inside_out(mesh_of(inner))), surface_of(outer, inner));
}

TEST_F(NestedShells, HollowBodiesThatOverlapFillEachOthersCavities) {
  const Boxes bodies{outer[0], outer[0].translated(Eigen::Vector3d(1, 0.5, 0))};
  const Boxes hollows{inner[0], inner[0].translated(Eigen::Vector3d(1, 0.5, 0))};
  expect_distances(joined(mesh_of(bodies), inside_out(mesh_of(hollows))), surface_of(bodies, {hollows[0], hollows[1]}));
}

TEST_F(NestedShells, SpheresNestThoughTheyShareEdgesOrTheirHostIsCracked) {
  if (on_simulator()) GTEST_SKIP() << "too slow to simulate";
  sample_level_set(phi, {{-9, -9, -9}, {9, 9, 9}}, [](const Vector<double, 3>& p) { return p.norm() - 6; });
  const TriangleMesh ball = to_mesh(phi);
  const auto ball_at = [&](double x, double radius) {
    return transformed(ball, Eigen::Translation3d(x, 0, 0) * Eigen::Scaling(radius / 6));
  };
  const TriangleMesh within = joined(inside_out(joined(ball_at(-3, 6), ball_at(3, 6))), ball_at(0, 1.5));
  TriangleMesh cracked = unwelded(ball_at(0, 12.5));
  for (int n = 0; const Eigen::Vector3d& noise : random_points(std::ssize(cracked.points), 0.005, 1))
    cracked.points[n++] += noise;
  for (const TriangleMesh& host : {ball_at(0, 12.5), cracked}) {
    const TriangleMesh upright = joined(host, within);
    for (const TriangleMesh& mesh : {upright, unwelded(upright), inside_out(unwelded(upright))}) {
      level_set_from_mesh(phi, mesh);
      for (const int x : {0, 1, 2, 4, 8, 10, 12, 13})
        EXPECT_EQ(phi.read({x, 0, 0}) < 0, x < 2 || (x > 9 && x < 13)) << x;
    }
  }
}

TEST_F(NestedShells, OpenPiecesNestWhicheverWayTheyFace) {
  const auto without = [](TriangleMesh mesh, int triangles) {
    mesh.elements.erase(mesh.elements.begin(), mesh.elements.begin() + triangles);
    return mesh;
  };
  const Boxes apart{box({-5.5, -2.5, -2.5}, {-1.5, 2.5, 2.5}), box({1.5, -2.5, -2.5}, {5.5, 2.5, 2.5})};
  const TriangleMesh walls = inside_out(mesh_of(apart));
  const TriangleMesh long_box = box_mesh({-9.5, -9.5, -12.5}, {9.5, 9.5, 12.5});
  for (const TriangleMesh& upright : {joined(without(long_box, 2), walls), joined(without(long_box, 4), walls),
                                      joined(long_box, without(walls, 1))}) {
    for (const TriangleMesh& mesh : {upright, inside_out(upright)}) {
      level_set_from_mesh(phi, mesh);
      for (int x = -11; x <= 11; ++x)
        EXPECT_EQ(phi.read({x, 0, 1}) < 0, std::abs(x) < 2 || (std::abs(x) > 5 && std::abs(x) < 10)) << x;
    }
  }
}

}  // namespace
}  // namespace lacuna::testing
