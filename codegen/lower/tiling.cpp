#include "codegen/lower/tiling.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/memory.hpp"

namespace lacuna::detail::passes {
namespace {

/// Enough to repay a piece's set-up, and few enough that one large dense container keeps every thread busy.
constexpr int piece_cells = 4096;

/// A GPU's thread has the loads of this many cells under way at once, and finds the neighbouring containers once for
/// them all.
constexpr int cells_a_thread = 8;

int most_lanes_on_gpu(const NodeInfo& node, int threads) {
  constexpr int warp = 32;
  const auto wanted = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(node.container_cells / cells_a_thread));
  return static_cast<int>(std::min<std::int64_t>(std::max<std::int64_t>(wanted, warp), threads));
}

}  // namespace

Tiling::Tiling(const NodeInfo& node, int width, bool gpu) {
  const int most_lanes = gpu ? most_lanes_on_gpu(node, width) : width;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    const int extent = node.extents[axis];
    const int spare = most_lanes / lanes;
    tile[axis] = std::gcd(extent, spare);
    if (lanes == 1 && tile[axis] != spare && tile[axis] != extent) {
      ragged_axis = axis;
      tile[axis] = static_cast<int>(std::bit_ceil<unsigned>(std::min(extent, spare)));
    }
    lanes *= tile[axis];
    if (tile[axis] != extent) break;
  }

  std::int64_t stride = 1;
  int room = gpu ? cells_a_thread : piece_cells / lanes;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= node.extents[axis];
    tiles[axis] = static_cast<int>(divide_up(node.extents[axis], tile[axis]));
    piece[axis] = std::min(tiles[axis], room);
    pieces[axis] = static_cast<int>(divide_up(tiles[axis], piece[axis]));
    room /= piece[axis];
  }
}

}  // namespace lacuna::detail::passes
