// Private sums for scatters, such as a particle's contributions to the 27 cells around it.
//
// Each addition of a scatter is to a *base* cell plus one of a few constant offsets. A thread adds into its own *tiles*
// with no atomics and no walk: a tile is a dense box that holds every cell reached from one small box of bases. When a
// tile's slot is wanted for another box, and at the end, it is *flushed*: the cells that were reached are activated and
// added to, once each. Nothing here depends on the shape of the layout's own blocks.
#pragma once

#include "core/memory.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail {

/// The shape of one scatter and of its tiles.
struct ScatterPlan {
  /// The most by which two offsets may differ along an axis.
  static constexpr int widest_span = 7;

  /// In a tile of any number of axes.
  static constexpr int most_rows = (4 + widest_span) * (4 + widest_span) * (4 + widest_span);

  struct Component {
    int field;
    int component;

    bool operator==(const Component&) const = default;
  };

  /// What is known of the tile in one slot. All zero if there is none.
  struct Header {
    /// Along each axis, 1 + (a base, counted from the origin and seen as unsigned) / `box`.
    std::array<std::uint32_t, max_axes> key;
    /// A bit for each base that was added from, with the last axis running fastest.
    std::array<std::uint64_t, 8> bases;
  };

  /// The offsets are not negative.
  ScatterPlan(int axes, int node, ScalarType type, std::vector<Component> components, std::vector<Cell> offsets);

  /// The number, in a tile, of the row that has this cell.
  [[nodiscard]] int row_of(const Cell& cell) const;

  /// The memory is the headers, and then the tiles.
  [[nodiscard]] std::int64_t header_bytes() const {
    return round_up(slot_count * std::int64_t{sizeof(Header)}, cache_line_bytes);
  }
  [[nodiscard]] std::int64_t bytes() const { return header_bytes() + slot_count * tile_bytes; }

  int axes;
  int node;
  ScalarType type;
  std::vector<Component> components;  ///< of a cell, interleaved in a tile
  std::vector<Cell> offsets;
  bool is_passive = false;  ///< it skips the cells that are inactive or outside the layout

  int width;                     ///< the numbers in a cell of a tile, padded to suit vector instructions
  Cell box{1, 1, 1, 1};          ///< of bases
  Cell extents{1, 1, 1, 1};      ///< of a tile
  Cell slots{1, 1, 1, 1};        ///< a tile's slot is its key modulo these
  std::vector<int> offset_rows;  ///< `row_of` each offset
  std::vector<Cell> row_starts;  ///< the first cell of each row of a tile
  int slot_count = 1;
  std::int64_t tile_bytes = 0;
};

}  // namespace lacuna::detail
