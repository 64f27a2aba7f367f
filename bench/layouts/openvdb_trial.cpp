#include "bench/layouts/openvdb_trial.hpp"

#include <openvdb/openvdb.h>
#include <openvdb/tree/LeafManager.h>
#include <tbb/parallel_reduce.h>

#include "bench/grids/openvdb_splat.hpp"

namespace lacuna::bench {
namespace {

using cli::Work;
using openvdb::Coord;
using openvdb::Vec3f;
using VectorTree = openvdb::Vec3fTree;
using Leaves = openvdb::tree::LeafManager<VectorTree>;
using Reader = openvdb::tree::ValueAccessor<const VectorTree>;

Vec3f value_at(const Coord& p) { return cli::trial_value(p.x(), p.y(), p.z()) * Vec3f(1, 2, 3); }

}  // namespace

struct OpenVdbTrial::State {
  std::vector<Coord> cells;
  VectorTree u;
  VectorTree v;
  double total = 0;

  void sweep() {
    if (v.empty()) v.topologyUnion(u);
    tbb::parallel_for(Leaves(v).leafRange(), [&](const Leaves::LeafRange& range) {
      const Reader source(u);
      for (auto& leaf : range) {
        for (auto cell = leaf.beginValueOn(); cell; ++cell) {
          const auto at = [&, p = cell.getCoord()](int i, int j, int k) {
            return source.getValue(p.offsetBy(i, j, k));
          };
          cell.setValue(at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1) -
                        6.0f * at(0, 0, 0));
        }
      }
    });
  }

  [[nodiscard]] double reduce() {
    const auto add_leaves = [](const Leaves::LeafRange& range, double sum) {
      for (const auto& leaf : range) {
        for (auto cell = leaf.cbeginValueOn(); cell; ++cell) sum += cell->sum();
      }
      return sum;
    };
    return tbb::parallel_reduce(Leaves(u).leafRange(), 0.0, add_leaves, std::plus());
  }

  [[nodiscard]] double read_scattered(const VectorTree& tree) const {
    const auto add_cells = [&](const tbb::blocked_range<std::uint64_t>& range, double sum) {
      const Reader source(tree);
      for (std::uint64_t n = range.begin(); n < range.end(); ++n) {
        sum += source.getValue(cells[cli::scattered_position<std::uint64_t>(n, cells.size())]).sum();
      }
      return sum;
    };
    return tbb::parallel_reduce(tbb::blocked_range<std::uint64_t>(0, cells.size(), 1024), 0.0, add_cells, std::plus());
  }

  void activate() {
    u.clear();
    v.clear();
    splat_into(u, cells.size(), [&](std::size_t n, auto& tree) { tree.setValue(cells[n], value_at(cells[n])); });
  }

  void scatter() {
    splat_into(v, cells.size(), [&](std::size_t n, auto& tree) {
      const auto add = [amount = value_at(cells[n])](Vec3f& sum) { sum += amount; };
      for (const Coord& offset : openvdb::CoordBBox(Coord(-1), Coord(1))) tree.modifyValue(cells[n] + offset, add);
    });
  }
};

OpenVdbTrial::OpenVdbTrial(const cli::Sample& sample) : state_(std::make_unique<State>()) {
  for (const Eigen::Vector3i& cell : sample.cells.to_vector()) state_->cells.emplace_back(cell.data());
  state_->activate();
}

OpenVdbTrial::~OpenVdbTrial() = default;

void OpenVdbTrial::run(Work work) {
  switch (work) {
    case Work::activation: return state_->activate();
    case Work::sweep: return state_->sweep();
    case Work::reduction: state_->total = state_->reduce(); return;
    case Work::random_access: state_->total = state_->read_scattered(state_->u); return;
    case Work::scatter: return state_->scatter();
  }
}

double OpenVdbTrial::checksum(Work work) {
  if (work == Work::reduction || work == Work::random_access) return state_->total;
  return state_->read_scattered(work == Work::activation ? state_->u : state_->v);
}

/// Of both fields, whether or not the second has been written yet.
std::int64_t OpenVdbTrial::bytes() const { return 2 * static_cast<std::int64_t>(state_->u.memUsage()); }

}  // namespace lacuna::bench
