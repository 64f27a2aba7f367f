// From a node's cells to a set and back. Sets count from the origin of the node that they will change.
#pragma once

#include "snode/bulk/cell_set.hpp"
#include "snode/bulk/parts.hpp"
#include "snode/bulk/value_test.hpp"

namespace lacuna::detail {

/// Adds the chosen cells of a part, moved by `offset`. `choose(index, count)` returns them as the bits of a word.
template <class Choose>
void add_cells(CellSet::Builder& result, const BrickShape& shape, const Part& part, const Point& offset,
               Choose choose) {
  const Region cells = part.cells + offset;
  const Region container = part.container + offset;
  cells.tiles(shape.extents()).for_each([&](const Point& key) {
    const Region brick = Region::tile(key, shape.extents());
    BrickMask mask;
    for_each_word_run(cells & brick, container, brick,
                      [&](const WordRun& run) { mask.words[run.word] |= choose(run.index, run.length) << run.shift; });
    result.add(narrow(key), mask);
  });
}

/// The active cells, moved by `offset`.
[[nodiscard]] CellSet active_set(TreeStorage& tree, int node, const Point& offset = {});
/// The active cells whose values pass the test. A field of structs is given by its first member.
[[nodiscard]] CellSet cells_passing(TreeStorage& tree, int field, ValueTest test);

/// Throws UsageError, naming the operation, if a cell is outside the node.
void require_inside(const TreeStorage& tree, int node, const CellSet& cells, std::string_view operation);
[[noreturn]] void fail_to_reach(const Structure& structure, int node, Point cell, std::string_view operation);

/// What TreeStorage's functions of the same names would do to each cell. The cells are inside the node.
void activate(TreeStorage& tree, int node, const CellSet& cells);
void deactivate(TreeStorage& tree, int node, const CellSet& cells, Inactive fill);

}  // namespace lacuna::detail
