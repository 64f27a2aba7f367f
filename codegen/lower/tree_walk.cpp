#include "codegen/lower/tree_walk.hpp"

#include <climits>

#include "snode/structure/hash_scheme.hpp"

namespace lacuna::detail::passes {

Expression is_inside(const NodeInfo& node, int axis, Expression coordinate, TaskBuilder& code) {
  const std::int64_t count = std::int64_t{node.high[axis]} - node.low[axis] + 1;
  return count > UINT32_MAX ? code.always() : (coordinate - node.low[axis]).below(count);
}

Point TreeWalk::parent_cell(const NodeInfo& node, const Point& cell) {
  Point parent;
  for (int axis = 0; axis < structure_.axes; ++axis) {
    const int extent = node.extents[axis];
    const bool single = node.low[axis] == 0 && node.high[axis] < extent;
    // Counting from the lowest cell makes the division an unsigned one, which rounds down.
    parent.push_back(single ? code_.constant(Type::i32, 0)
                            : (cell[axis] - node.low[axis]) / extent + node.low[axis] / extent);
  }
  return parent;
}

TreeWalk::CellIndex TreeWalk::index_in(const NodeInfo& node, const Found& container, const Point& cell,
                                       const Point& parent) {
  const auto within = [&](int axis) { return cell[axis] - parent[axis] * node.extents[axis]; };
  const int last = structure_.axes - 1;
  const Type type = node.container_cells <= INT_MAX ? Type::i32 : Type::i64;
  Expression row = code_.constant(type, 0);
  for (int axis = 0; axis < last; ++axis) row = (row + within(axis).as(type)) * node.extents[axis + 1];
  const Expression first = container.index * node.container_cells;
  return type == Type::i32 ? CellIndex{first, row + within(last)} : CellIndex{first + row, within(last)};
}

TreeWalk::Found TreeWalk::find_cached(int node, const Point& cell) {
  const Expression slot = code_.cache_slot(cell);
  const auto walk = [&](const Values&) {
    const Found container = find_inside(node, cell);
    return Values{container.chunk, container.index, container.live};
  };
  const std::int64_t cache = (std::int64_t{tree_} << 32) + 2 * node + activates_;
  const Values found = code_.with_region(Op::cached, ir::joined({slot}, Values(cell.begin(), cell.end())), walk, cache);
  return {code_(found[0]), code_(found[1]), code_(found[2])};
}

TreeWalk::Found TreeWalk::find_inside(int index, const Point& cell) {
  if (index <= 0)
    return {code_.chunk_table(tree_, 0).invariant_read(Type::address), code_.constant(Type::i64, 0), code_.always()};
  const NodeInfo& node = structure_.nodes[index];
  if (node.kind == NodeKind::hash) return follow_hash(index, cell);
  const Point parent = parent_cell(node, cell);
  Found found = find_inside(node.parent, parent);
  const CellIndex at = index_in(node, found, cell, parent);
  if (activates_ && node.kind == NodeKind::bitmasked) {
    code_.builder.when(found.live, [&] { set_active(node, found, at); });
  }
  found.index = at.first + at.offset.as(Type::i64);
  return node.kind == NodeKind::pointer ? follow_pointer(index, found) : found;
}

TreeWalk::Found TreeWalk::follow_pointer(int node, const Found& cell) {
  const Expression slot = cell.chunk.plus_bytes(structure_.nodes[node].plane).element(cell.index, sizeof(BlockNumber));
  const bool publishes = code_.fills_new_blocks(structure_);
  const Expression block = code_.read(Type::u32, slot, code_.always(), reach(publishes));
  const auto activate = [&] { return code_.activate(RuntimeFunction::activate_slot, tree_, node, {slot}); };
  return enter_block(node, activates_ ? code_.only_if(cell.live & is_shared(block), activate, block) : block);
}

TreeWalk::Found TreeWalk::follow_hash(int node, const Point& cell) {
  const Expression block = probe(node, cell);
  const auto activate = [&] {
    Values coordinates(cell.begin(), cell.end());
    coordinates.resize(max_axes, code_.constant(Type::i32, 0));
    return code_.activate(RuntimeFunction::activate_hashed, tree_, node, coordinates);
  };
  return enter_block(node, activates_ ? code_.only_if(is_shared(block), activate, block) : block);
}

/// HashTable::find. The loop carries the position and the block there.
Expression TreeWalk::probe(int node, const Point& cell) {
  const TaskBuilder::HashView table = code_.hash_table(tree_, node);
  Point words;
  for (const Expression& coordinate : cell) words.push_back(coordinate.as(Type::u64));

  const auto test = [&](const Values& state) {
    const Expression entry = table.entries.element(state[0], sizeof(HashScheme::Entry));
    const Expression block = code_.read_member(Type::u32, entry, offsetof(HashScheme::Entry, block), reach(true));
    Expression matches = code_.always();
    for (int axis = 0; axis < structure_.axes; ++axis) {
      matches = matches & code_.read_member(Type::i32, entry, offsetof(HashScheme::Entry, cell) + axis * sizeof(int))
                              .equals(cell[axis]);
    }
    return Values{state[0], block, !(matches | block.equals(0))};
  };
  const auto step = [&](const Values& state) { return Values{(code_(state[0]) + 1) & table.last, state[1]}; };
  const Expression home = HashScheme::scramble<Expression>(words) & table.last;
  return code_(code_.builder.while_({home, code_.constant(Type::u32, 0)}, test, step)[1]);
}

/// The table is read after the slot, so that the table is new enough to list the block's chunk.
TreeWalk::Found TreeWalk::enter_block(int node, Expression block) {
  const int pool = structure_.nodes[node].child_pool;
  const Expression table = code_.latest_chunk_table(tree_, pool);
  const std::int64_t blocks_a_chunk = std::int64_t{1} << structure_.pools[pool].chunk_shift;
  const Expression chunk = code_.read(Type::address, table.element(block / blocks_a_chunk, 8), code_.always());
  return {chunk, (block % blocks_a_chunk).as(Type::i64), !is_shared(block)};
}

void TreeWalk::set_active(const NodeInfo& node, const Found& container, const CellIndex& index) {
  const Type result[] = {Type::boolean};
  const Value was_inactive =
      code_.builder.add({Op::set_bit, {container.chunk.plus_bytes(node.plane), index.first, index.offset}}, result)[0];
  if (node.children.empty()) return;
  code_.write(code_.input({Input::Kind::topology_changed, tree_}), was_inactive, code_.always(), Reach::shared);
}

}  // namespace lacuna::detail::passes
