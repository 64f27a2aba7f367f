// The work of topology.cpp in OpenVDB.
#include <openvdb/openvdb.h>
#include <openvdb/tools/Morphology.h>

#include <optional>

#include "bench/grids/repeat.hpp"
#include "bench/grids/shapes.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

using openvdb::FloatTree;
namespace tools = openvdb::tools;

template <const Shape& shape>
const FloatTree& input() {
  static const FloatTree made = [] {
    FloatTree tree(0.0f);
    openvdb::tree::ValueAccessor<FloatTree> cells(tree);
    shape.for_each([&](int i, int j, int k) { cells.setValue({i, j, k}, Shape::value_at(i, j, k)); });
    return tree;
  }();
  return made;
}

using Slot = std::optional<FloatTree>;

template <class Operation>
void change(benchmark::State& state, Operation operation) {
  (void)input<wider_shell>();
  Slot tree;
  repeat(state, [&] { tree.emplace(input<shell>()); }, [&] { operation(*tree); });
  state.counters["cells"] = static_cast<double>(tree->activeVoxelCount());
}

template <class... Arguments>
void copy(benchmark::State& state, Arguments... arguments) {
  const FloatTree& source = input<shell>();
  Slot tree;
  repeat(state, [&] { tree.reset(); }, [&] { tree.emplace(source, arguments...); });
  state.counters["cells"] = static_cast<double>(tree->activeVoxelCount());
}

// The shell has no active tiles, and ignoring them is OpenVDB's fastest setting.
void dilate(benchmark::State& state, int steps, tools::NearestNeighbors neighbors) {
  change(state, [&](FloatTree& tree) { tools::dilateActiveValues(tree, steps, neighbors, tools::IGNORE_TILES); });
}

void erode(FloatTree& tree) { tools::erodeActiveValues(tree, 1, tools::NN_FACE, tools::IGNORE_TILES); }

const Workloads workloads{
    {"dilate/shell/openvdb", [](auto& state) { dilate(state, 1, tools::NN_FACE); }},
    {"dilate_corners/shell/openvdb", [](auto& state) { dilate(state, 1, tools::NN_FACE_EDGE_VERTEX); }},
    {"dilate_4_steps/shell/openvdb", [](auto& state) { dilate(state, 4, tools::NN_FACE); }},
    {"erode/shell/openvdb", [](auto& state) { change(state, erode); }},
    {"union/shell/openvdb",
     [](auto& state) { change(state, [](FloatTree& tree) { tree.topologyUnion(input<wider_shell>()); }); }},
    {"copy/shell/openvdb", [](auto& state) { copy(state); }},
    {"copy_topology/shell/openvdb", [](auto& state) { copy(state, 0.0f, openvdb::TopologyCopy()); }},
    {"clear/shell/openvdb", [](auto& state) { change(state, [](FloatTree& tree) { tree.clear(); }); }},
};

}  // namespace
}  // namespace lacuna::bench
