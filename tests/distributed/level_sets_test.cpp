#include "snode/storage/tree_storage.hpp"
#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

TEST(DistributedLevelSets, EachFunctionRefusesUnderItsOwnName) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    const Field<double, 2> shared = disc.u;
    Layout<2> layout;
    const auto phi = layout.root().hash().bitmasked(8).place<double>("phi", {.background = 3, .interior = -3});
    const Tree<2> tree = layout.finalize(context);
    const auto expect_refused = [](const char* name, const std::function<void()>& action) {
      EXPECT_TRUE(throws<UsageError>(action, name, "distributed"));
    };
    const Array<Eigen::Vector2d> centers(context, 1);
    expect_refused("sample_level_set",
                   [&] { sample_level_set(shared, {{0, 0}, {4, 4}}, [](auto p) { return p.x(); }); });
    expect_refused("level_set_from_particles", [&] { level_set_from_particles(shared, centers, 2); });
    expect_refused("combine", [&] { combine(shared, phi, Csg::union_); });
    expect_refused("combine", [&] { combine(phi, shared, Csg::union_); });
    expect_refused("advect_level_set", [&] { advect_level_set(shared, [](auto p) { return p; }, 1); });
    expect_refused("redistance", [&] { redistance(shared); });
    expect_refused("extend_along_normals", [&] { extend_along_normals(shared, phi); });
    expect_refused("extend_along_normals", [&] { extend_along_normals(phi, shared); });
    expect_refused("enclosed_volume", [&] { (void)enclosed_volume(shared); });
    expect_refused("surface_area", [&] { (void)surface_area(shared); });
    expect_refused("to_mesh", [&] { (void)to_mesh(shared); });
  });
}

TEST(DistributedLevelSets, TheCellSizeComesFromWhicheverRanksHaveOne) {
  on_ranks(3, [](Context& context, BasicCluster& cluster) {
    const auto distribute_with = [&](double own_size) {
      Layout<2> layout;
      const auto phi = layout.root().hash().bitmasked(8).place<double>("phi", {.background = 3, .interior = -3});
      const Tree<2> tree = layout.finalize(context);
      detail::set_cell_size(detail::Internals::of(phi), own_size);
      cluster.distribute(tree);
      return detail::cell_size_of(detail::Internals::of(phi));
    };
    EXPECT_EQ(distribute_with(cluster.rank() == 2 ? 0.5 : 0), 0.5);
    EXPECT_TRUE(throws<UsageError>([&] { (void)distribute_with(cluster.rank()); }, "'phi'", "cell size"));
  });
}

}  // namespace
}  // namespace lacuna::testing
