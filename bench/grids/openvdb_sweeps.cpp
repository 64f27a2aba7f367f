// The work of sweeps.cpp and scatter.cpp in OpenVDB: parallel over the leaves, with a value accessor for the
// neighbours.
#include <openvdb/openvdb.h>
#include <openvdb/tree/LeafManager.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include "bench/grids/openvdb_splat.hpp"
#include "bench/grids/particles.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

using openvdb::FloatTree;
using Leaves = openvdb::tree::LeafManager<FloatTree>;

FloatTree tree_of(const Shape& shape) {
  FloatTree tree(0.0f);
  openvdb::tree::ValueAccessor<FloatTree> cells(tree);
  const openvdb::CoordBBox box(openvdb::Coord(Shape::middle - shape.outer),
                               openvdb::Coord(Shape::middle + shape.outer));
  for (const openvdb::Coord& p : box) {
    if (shape.holds(p.x(), p.y(), p.z())) cells.setValue(p, Shape::value_at(p.x(), p.y(), p.z()));
  }
  return tree;
}

double sum_of(const Leaves& leaves) {
  const auto add_leaves = [](const Leaves::LeafRange& range, double sum) {
    for (const auto& leaf : range) {
      for (auto cell = leaf.cbeginValueOn(); cell; ++cell) sum += *cell;
    }
    return sum;
  };
  return tbb::parallel_reduce(leaves.leafRange(), 0.0, add_leaves, std::plus());
}

void diffuse(const FloatTree& source, const Leaves::LeafRange& targets) {
  const openvdb::tree::ValueAccessor<const FloatTree> u(source);
  for (auto& leaf : targets) {
    for (auto cell = leaf.beginValueOn(); cell; ++cell) {
      const auto at = [&, p = cell.getCoord()](int i, int j, int k) { return u.getValue(p.offsetBy(i, j, k)); };
      const float own = at(0, 0, 0);
      const float around = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
      cell.setValue(own + 0.1f * (around - 6.0f * own));
    }
  }
}

void stencil(benchmark::State& state, const Shape& shape) {
  const FloatTree source = tree_of(shape);
  FloatTree target(source);
  const Leaves leaves(target);
  while (state.KeepRunning()) {
    tbb::parallel_for(leaves.leafRange(), [&](const Leaves::LeafRange& range) { diffuse(source, range); });
  }
  state.SetItemsProcessed(state.iterations() * source.activeVoxelCount());
  state.counters["sum"] = sum_of(leaves);
}

void reduce(benchmark::State& state, const Shape& shape) {
  FloatTree tree = tree_of(shape);
  const Leaves leaves(tree);
  while (state.KeepRunning()) state.counters["sum"] = sum_of(leaves);
  state.SetItemsProcessed(state.iterations() * tree.activeVoxelCount());
  state.counters["bytes"] = static_cast<double>(tree.memUsage());
}

void scatter(benchmark::State& state, bool shuffled) {
  const std::vector<Position> particles = pool_particles(shuffled);
  const auto splat = [&](std::size_t n, auto& mass) {
    const openvdb::Vec3f x(particles[n].data());
    const openvdb::Coord base = openvdb::Coord::floor(x - 0.5f);
    const std::array w{spline_weights(x[0] - base[0]), spline_weights(x[1] - base[1]), spline_weights(x[2] - base[2])};
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        for (int k = 0; k < 3; ++k)
          mass.modifyValue(base.offsetBy(i, j, k), [&](float& sum) { sum += w[0][i] * w[1][j] * w[2][k]; });
      }
    }
  };
  FloatTree mass(0.0f);
  while (state.KeepRunning()) {
    mass.clear();
    splat_into(mass, particles.size(), splat);
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(particles));
  state.counters["sum"] = sum_of(Leaves(mass));
}

const Workloads workloads{
    {"scatter/rows/openvdb", [](auto& state) { scatter(state, false); }},
    {"scatter/shuffled/openvdb", [](auto& state) { scatter(state, true); }},
    {"stencil/shell/openvdb", [](auto& state) { stencil(state, shell); }},
    {"stencil/ball/openvdb", [](auto& state) { stencil(state, ball); }},
    {"reduce/shell/openvdb", [](auto& state) { reduce(state, shell); }},
    {"reduce/ball/openvdb", [](auto& state) { reduce(state, ball); }},
};

}  // namespace
}  // namespace lacuna::bench
