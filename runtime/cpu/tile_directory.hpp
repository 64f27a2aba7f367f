#pragma once

#include "runtime/module/tile_plan.hpp"

namespace lacuna::detail {

/// The directory of a TileTable: a dense box with an entry for each tile, which grows to cover the tiles in use.
class TileDirectory {
 public:
  /// In tiles.
  struct Box {
    Cell origin{};
    Cell extents{};
    std::int64_t entries = 0;
  };

  explicit TileDirectory(TileTable& table) : table_(table) {}

  /// Makes the box empty.
  void begin(int axes);
  /// Null if the tile is outside the box.
  [[nodiscard]] std::int32_t* find(const Cell& tile) const;

  /// A small box around the tile.
  [[nodiscard]] Box box_around(const Cell& tile) const;
  /// A box that holds both the present one and the tile, with room to spare on the tile's side.
  [[nodiscard]] Box box_with(const Cell& tile) const;
  /// Changes to the box, and makes every entry 0. Throws MemoryError, and then changes nothing.
  void reset(const Box& box, const std::shared_ptr<MemoryBudget>& budget, std::string_view purpose);

  [[nodiscard]] std::int64_t bytes() const { return entries_.bytes(); }

 private:
  TileTable& table_;
  int axes_ = 1;
  Buffer<std::int32_t> entries_;
};

}  // namespace lacuna::detail
