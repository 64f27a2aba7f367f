// The work of sweeps.cpp in OpenVDB: parallel over the leaves, with a value accessor for the neighbours.
#include <openvdb/openvdb.h>
#include <openvdb/tree/LeafManager.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include "bench/grids/shapes.hpp"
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

const Workloads workloads{
    {"stencil/shell/openvdb", [](auto& state) { stencil(state, shell); }},
    {"stencil/ball/openvdb", [](auto& state) { stencil(state, ball); }},
    {"reduce/shell/openvdb", [](auto& state) { reduce(state, shell); }},
    {"reduce/ball/openvdb", [](auto& state) { reduce(state, ball); }},
};

}  // namespace
}  // namespace lacuna::bench
