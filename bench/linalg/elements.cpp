// The stiffness matrix of 96 x 32 x 32 voxels, from a 24 x 24 matrix for each.
#include <lacuna/lacuna.hpp>

#include "bench/linalg/measure.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

using VoxelBuilder = MatrixBuilder<Eigen::Matrix3d>;

constexpr int voxels_long = 96;
constexpr int voxels_wide = 32;
constexpr int voxel_nodes = (voxels_long + 1) * (voxels_wide + 1) * (voxels_wide + 1);

enum class Calls { elements, entries };

void add_voxels(Context& context, const VoxelBuilder& builder, const Array<double, 3>& density, Calls calls) {
  const Eigen::Matrix<double, 24, 24> unit =
      Eigen::Matrix<double, 24, 24>::NullaryExpr([](Eigen::Index i, Eigen::Index j) { return std::cos(i * j + 1); });
  kernel(context, "voxels", [&] {
    for_each(density, [&](Int i, Int j, Int k) {
      std::array<Int, 8> nodes;
      for (int c = 0; c < 8; ++c)
        nodes[c] = ((i + c / 4) * (voxels_wide + 1) + j + c / 2 % 2) * (voxels_wide + 1) + k + c % 2;
      const Double weight = density(i, j, k);
      const Eigen::Matrix<Double, 24, 24> element = unit * weight;
      if (calls == Calls::elements) return add_element(builder, nodes, element);
      for (Eigen::Index a = 0; a < 8; ++a) {
        for (Eigen::Index b = 0; b < 8; ++b) add_entry(builder, nodes[a], nodes[b], element.block<3, 3>(3 * a, 3 * b));
      }
    });
  })();
}

/// `peak` is the context's, as a multiple of the matrix.
template <Calls How, bool Refills>
void assemble_voxels(benchmark::State& state) {
  BenchContext context;
  const Array<double, 3> density(context, {voxels_long, voxels_wide, voxels_wide});
  density.fill(0.5);
  VoxelBuilder builder;
  SparseMatrix<double> k;
  bool is_built = false;
  const auto step = [&] {
    if (!is_built) {
      k = {};
      builder = {context, voxel_nodes, voxel_nodes};
    }
    add_voxels(context, builder, density, How);
    if (is_built) return builder.refill(k);
    k = builder.build();
    is_built = Refills;
  };
  measure(state, context, step, [&] { return k.norm(); });
  const auto bytes = static_cast<double>(k.values().size_bytes() + k.column_indices().size_bytes());
  state.counters["peak"] = static_cast<double>(context.statistics().peak_bytes_held) / bytes;
}

const Workloads voxel_workloads{
    {"assemble/voxels96/lacuna_elements", assemble_voxels<Calls::elements, false>},
    {"assemble/voxels96/lacuna_entries", assemble_voxels<Calls::entries, false>},
    {"refill/voxels96/lacuna_elements", assemble_voxels<Calls::elements, true>},
    {"refill/voxels96/lacuna_entries", assemble_voxels<Calls::entries, true>},
};

}  // namespace
}  // namespace lacuna::bench
