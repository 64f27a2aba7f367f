#include "codegen/passes/tiling.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/memory.hpp"

namespace lacuna::detail::passes {
namespace {

/// Enough to repay a piece's set-up, and few enough that one large dense container keeps every thread busy.
constexpr int piece_cells = 4096;

}  // namespace

Tiling::Tiling(const NodeInfo& node, int most_lanes) {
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
  int room = piece_cells / lanes;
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
