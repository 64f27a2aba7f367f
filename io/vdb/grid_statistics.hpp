// What an OpenVDB grid holds, found before a layout is chosen for it.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "core/context_state.hpp"
#include "core/fail.hpp"
#include "io/vdb/grid_types.hpp"

namespace lacuna::detail {

/// Refers to the grid, which must outlive the statistics. Throws FileError if the grid's nodes are out of place.
template <class Grid>
struct GridStatistics {
  using Value = typename Grid::ValueType;
  using Leaf = typename Grid::TreeType::LeafNodeType;

  /// A cube of cells with one value. It takes the place of a leaf, a lower node or an upper node.
  struct Tile {
    openvdb::Coord origin;
    int side = 0;
    Value value{};
    bool active = false;

    [[nodiscard]] std::int64_t cells() const { return std::int64_t{side} * side * side; }
  };

  GridStatistics(ContextState& context, const Grid& grid)
      : level_set(std::floating_point<Value> && grid.getGridClass() == openvdb::GRID_LEVEL_SET),
        background(grid.background()) {
    collect(grid.tree().root());
    interior = choose_interior(context);
    if (interior) find_other_inactive(context);
  }

  /// The constant that stands for an inactive value of the grid.
  [[nodiscard]] Inactive constant_for(const Value& value) const {
    return (level_set ? is_across_surface(value) : is_interior(value)) ? Inactive::interior : Inactive::background;
  }

  /// Whether an inactive value equals one of the two constants, and so is not lost.
  [[nodiscard]] bool keeps(const Value& value) const { return same_value(value, background) || is_interior(value); }

  bool level_set;
  Value background;
  std::optional<Value> interior;
  /// In spatial order.
  std::vector<const Leaf*> leaves;
  /// All tiles except the inactive ones that hold the background.
  std::vector<Tile> tiles;
  /// How many inactive cells hold neither constant, and the box around them.
  std::int64_t other_inactive_cells = 0;
  openvdb::CoordBBox other_inactive_bounds;
  /// The box around the upper nodes and the tiles of that size.
  openvdb::CoordBBox extent;

 private:
  /// Boyer and Moore's vote: if one value has more than half of the weight, it is the candidate at the end.
  struct Vote {
    std::optional<Value> candidate;
    std::int64_t lead = 0;

    void add(const Value& value, std::int64_t weight) {
      if (!candidate) candidate = value;
      lead += same_value(value, *candidate) ? weight : -weight;
      if (lead < 0) *this = {value, -lead};
    }
  };

  [[nodiscard]] bool is_interior(const Value& value) const { return interior && same_value(value, *interior); }

  [[nodiscard]] bool is_across_surface(const Value& value) const {
    return std::isless(components_of(value)[0], 0) != std::isless(components_of(background)[0], 0);
  }

  template <class Child>
  void note_node(const openvdb::Coord& origin, const openvdb::Coord& place) {
    if (origin != (place & ~(static_cast<int>(Child::DIM) - 1)))
      fail<FileError>("the grid is damaged (a node starts at ({}, {}, {}))", origin.x(), origin.y(), origin.z());
    if (Child::DIM == VdbUpper::DIM) extent.expand(openvdb::CoordBBox(origin, origin.offsetBy(Child::DIM - 1)));
  }

  template <class Node>
  void collect(const Node& node) {
    using Child = typename Node::ChildNodeType;
    for (auto tile = node.cbeginValueAll(); tile; ++tile) {
      if (!tile.isValueOn() && same_value(*tile, background)) continue;
      note_node<Child>(tile.getCoord(), tile.getCoord());
      tiles.push_back({tile.getCoord(), Child::DIM, *tile, tile.isValueOn()});
    }
    for (auto child = node.cbeginChildOn(); child; ++child) {
      note_node<Child>(child->origin(), child.getCoord());
      if constexpr (std::same_as<Child, Leaf>) {
        leaves.push_back(&*child);
      } else {
        collect(*child);
      }
    }
  }

  void find_other_inactive(ContextState& context) {
    constexpr std::int64_t grain = 64;
    std::mutex mutex;
    const auto note = [&](std::int64_t cells, const openvdb::CoordBBox& box) {
      const std::scoped_lock lock(mutex);
      other_inactive_cells += cells;
      other_inactive_bounds.expand(box);
    };
    context.parallel_for(std::ssize(leaves), grain, [&](std::int64_t begin, std::int64_t end) {
      std::int64_t cells = 0;
      openvdb::CoordBBox box;
      for (const Leaf* leaf : std::span(leaves).subspan(begin, end - begin)) {
        for (auto cell = leaf->getValueMask().beginOff(); cell; ++cell) {
          if (keeps(leaf->getValue(cell.pos()))) continue;
          ++cells;
          box.expand(leaf->offsetToGlobalCoord(cell.pos()));
        }
      }
      note(cells, box);
    });
    for (const Tile& tile : tiles) {
      if (!tile.active && !keeps(tile.value)) note(tile.cells(), {tile.origin, tile.origin.offsetBy(tile.side - 1)});
    }
  }

  /// The most common inactive value other than the background. In a level set it is nearly always minus the background,
  /// but the band may be wider on one side.
  std::optional<Value> choose_interior(ContextState& context) const {
    constexpr std::int64_t grain = 64;
    const auto is_eligible = [&](const Value& value) {
      return level_set ? is_across_surface(value) : !same_value(value, background);
    };
    std::vector<Vote> leaf_votes(leaves.size());
    context.parallel_for(std::ssize(leaves), grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        for (auto cell = leaves[index]->getValueMask().beginOff(); cell; ++cell) {
          const Value value = leaves[index]->getValue(cell.pos());
          if (is_eligible(value)) leaf_votes[index].add(value, 1);
        }
      }
    });

    Vote vote;
    for (const Vote& leaf : leaf_votes) {
      if (leaf.candidate) vote.add(*leaf.candidate, leaf.lead);
    }
    for (const Tile& tile : tiles) {
      if (!tile.active && is_eligible(tile.value)) vote.add(tile.value, tile.cells());
    }
    if constexpr (std::floating_point<Value>) {
      if (level_set) return vote.candidate.value_or(-background);
    }
    return vote.candidate;
  }
};

}  // namespace lacuna::detail
