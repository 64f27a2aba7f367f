// Lowers a `for_each`, which is called a *sweep*. Walking the tree for each access would cost far more than a stencil's
// arithmetic. So the *container*, the dense box of cells that the swept node keeps together, becomes a loop level, and
// the neighbouring containers come from tables that the tree keeps until its topology changes.
//
// Take `for_each(u, [&](Int i) { v[i] = u[i + 1]; })` on `pointer(n).dense(8)`, with gangs of 4 lanes. Each container
// is two *tiles* of one cell a lane (tiling.hpp):
//
//                   the swept container             its neighbour, from the table
//                 +-------------+-------------+   +-------------+-------------+
//     u           | a  b  c  d  | e  f  g  h  |   | p  q  r  s  | t  u  v  w  |
//                 +-------------+-------------+   +-------------+-------------+
//                     tile 0        tile 1
//
//     tile 0:     low = a b c d,  high = e f g h,  shifted by one lane: b c d e
//     tile 1:     low = e f g h,  high = p q r s,  shifted by one lane: f g h p
//
// The CPU loads the two aligned tiles that `u[i + 1]` overlaps, and shuffles them into one:
//
//     for each entry in the list of containers:
//       own = containers[entry];  next = neighbors[+1][entry]
//       for corner in 0, 4:
//         low  = u of own, at corner
//         high = corner < 4 ? u of own, at corner + 4 : u of next, at 0
//         v of own, at corner = shift_lanes(low, high, 1)
//
// There is no walk, no gather and no branch. Where the neighbour is inactive, the table names a shared block that holds
// the background. With more axes, the choice of container and the shuffle are made along each axis in turn.
//
// On a GPU the lanes are threads, and there is no shuffle: each thread chooses the container that holds its own cell.
#pragma once

#include "codegen/lower/strategy.hpp"
#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// The part of a sweep that both devices share: the loops over tiles, and the choice among neighbouring containers.
class Sweep {
 public:
  virtual ~Sweep() = default;

  /// Builds the loops around `body`.
  virtual void build(const LoopBody& body) = 0;
  /// Lowers an access whose method is AccessMethod::stencil, and returns its results.
  Values lower(const MemoryAccess& access, const Values& components);

 protected:
  /// `lane` is the lane's position in a tile.
  Sweep(TaskBuilder& code, const LoopAccesses& accesses, const Strategy& strategy, Expression lane);

  /// Whether one choice of container serves a whole tile, or each lane chooses the container of its own cell.
  enum class Choice { by_tile, by_lane };

  /// A tile's first cell is at `base + constant_bytes`, and its cells are `stride` bytes apart.
  struct TilePlace {
    Expression base;
    std::int64_t constant_bytes;
    int stride;
  };

  /// A mask, and the bit in it where a container begins.
  struct MaskPlace {
    Expression bits;
    Expression first_bit;
  };

  // Below, `offset` counts cells from the tile being built, and `step` counts containers from the one being swept.

  virtual void before_piece() {}
  virtual void before_tile() {}
  /// Each lane's bit of the tile that starts at `first_bit`. Only the lanes whose cell `exists` need an answer.
  [[nodiscard]] virtual Expression test_own_bit(Expression bits, Expression first_bit, Expression exists) const = 0;
  [[nodiscard]] virtual Expression test_neighbor_bit(const Cell& offset) const = 0;
  /// Each lane's address. Only the entry of `step` for the ragged axis is used.
  [[nodiscard]] virtual Expression tile_address(int field, int component, const Cell& offset,
                                                const Cell& step) const = 0;
  [[nodiscard]] virtual Expression load(int field, int component, const Cell& offset) const = 0;

  void build_piece(Expression item, const LoopBody& body);
  [[nodiscard]] TilePlace find_tile(int field, int component, const Cell& offset, const Cell& step,
                                    Choice choice) const;
  [[nodiscard]] MaskPlace find_mask(const Cell& offset, Choice choice) const;
  /// Reads every lane of a tile, in a sweep with no ragged axis.
  [[nodiscard]] Expression read_tile(int field, int component, const Cell& offset) const;
  /// The offset as a count of cells in a container's plane.
  [[nodiscard]] std::int64_t distance_of(const Cell& offset) const;

  TaskBuilder& code_;
  const Structure& structure_;
  const NodeInfo& node_;
  const Tiling& tiling_;
  Expression lane_;
  Expression has_item_;  // false in the spare threads of a GPU's last step

  // Where the tile whose code is being built lies.
  Expression entry_;                 // its container's position in the list of containers
  Point corner_;                     // its first cell, within the container
  Expression index_;                 // the corner as an index in the container's planes
  std::int64_t unrolled_cells_ = 0;  // the part of `index_` that unrolling has made constant

 private:
  /// Gives some value of the container at `step`. An index that runs past the swept container's end into that container
  /// is too large by `wrap`.
  using FromContainer = std::function<Expression(const Cell& step, std::int64_t wrap)>;

  void build_tiles(int axis, const Point& piece, const LoopBody& body);
  [[nodiscard]] Expression lane_coordinate(int axis) const;
  [[nodiscard]] Expression is_active() const;
  [[nodiscard]] Expression is_active_at(const Cell& offset) const;
  [[nodiscard]] Expression is_in_layout(const Cell& offset) const;
  [[nodiscard]] Expression choose_container(const Cell& offset, Cell step, int axis, Choice choice,
                                            const FromContainer& take) const;

  const LoopAccesses& accesses_;
  const Strategy& strategy_;
  Point cell_;  // each lane's cell, counted from the node's origin
};

}  // namespace lacuna::detail::passes
