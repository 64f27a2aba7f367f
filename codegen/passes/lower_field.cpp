#include "codegen/passes/lower_field.hpp"

#include <climits>

namespace lacuna::detail::passes {
namespace {

using ir::Reach;

/// A container in memory: its chunk, and the index there of the parent's cell that holds it.
struct Found {
  Expression chunk;
  Expression index;
  Expression writable;  ///< false once an activation has run out of memory
};

/// A cell's index in its chunk, in two parts. Only `offset` can count up with the lanes.
struct CellIndex {
  Expression first;
  Expression offset;
};

class FieldAccess {
 public:
  FieldAccess(TaskBuilder& code, const ir::Instruction& access)
      : code_(code),
        access_(access),
        resource_(access.attributes.resource),
        tree_(code.resources[resource_].tree),
        structure_(code.resources.tree(resource_).structure()),
        field_(code.resources.field(resource_)),
        activates_(access.op != Op::load) {}

  Values lower(const Point& coordinates, const Values& components, bool may_activate) {
    const NodeInfo& node = structure_.nodes[field_.node];
    Point cell;
    Expression inside = code_.always();
    for (int axis = 0; axis < structure_.axes; ++axis) {
      cell.push_back(coordinates[axis] - node.origin[axis]);
      inside = inside & cell.back().below(node.size[axis]);
    }
    if (activates_) code_.check_in_range(inside, resource_, coordinates);

    const bool remember = node.pool != 0 && (activates_ || !may_activate);
    const auto access_group = [&](const Values& key) {
      const Point parent = code_.point(key);
      const Found container = remember ? remembered(node.parent, parent) : find_inside(node.parent, parent);
      const CellIndex index = index_in(node, container, cell, parent);
      return activates_ ? write(container, index, components) : read(container, index);
    };
    const auto in_layout = [&] {
      const Point parent = parent_cell(node, cell);
      return code_.with_region(Op::group_by, {parent.begin(), parent.end()}, access_group);
    };
    return code_.builder.if_(inside, in_layout, [&] { return activates_ ? Values{} : background(); });
  }

 private:
  Point parent_cell(const NodeInfo& node, const Point& cell) {
    Point parent;
    for (int axis = 0; axis < structure_.axes; ++axis) {
      const bool single = node.size[axis] == node.extents[axis];
      parent.push_back(single ? code_.constant(Type::i32, 0) : cell[axis] / node.extents[axis]);
    }
    return parent;
  }

  CellIndex index_in(const NodeInfo& node, const Found& container, const Point& cell, const Point& parent) {
    const auto within = [&](int axis) { return cell[axis] - parent[axis] * node.extents[axis]; };
    const int last = structure_.axes - 1;
    const Type type = node.container_cells <= INT_MAX ? Type::i32 : Type::i64;
    Expression row = code_.constant(type, 0);
    for (int axis = 0; axis < last; ++axis) row = (row + within(axis).as(type)) * node.extents[axis + 1];
    const Expression first = container.index * node.container_cells;
    return type == Type::i32 ? CellIndex{first, row + within(last)} : CellIndex{first + row, within(last)};
  }

  Found remembered(int node, const Point& cell) {
    const Values found = code_.with_region(Op::remember, {cell.begin(), cell.end()}, [&](const Values&) {
      const Found container = find_inside(node, cell);
      return Values{container.chunk, container.index, container.writable};
    });
    return {code_(found[0]), code_(found[1]), code_(found[2])};
  }

  /// Walks from the root to what the given cell holds.
  Found find_inside(int index, const Point& cell) {
    if (index <= 0) {
      const Expression table = code_.input({Input::Kind::chunk_table, tree_, 0}).peek(Type::address);
      return {table.peek(Type::address), code_.constant(Type::i64, 0), code_.always()};
    }
    const NodeInfo& node = structure_.nodes[index];
    const Point parent = parent_cell(node, cell);
    Found found = find_inside(node.parent, parent);
    const CellIndex at = index_in(node, found, cell, parent);
    if (activates_ && node.kind == NodeKind::bitmasked) {
      code_.builder.when(found.writable, [&] { set_active(node, found, at); });
    }
    found.index = at.first + at.offset.as(Type::i64);
    return node.kind == NodeKind::pointer ? follow_pointer(index, found) : found;
  }

  Found follow_pointer(int index, const Found& cell) {
    const NodeInfo& node = structure_.nodes[index];
    const Expression slot = cell.chunk.plus_bytes(node.plane).element(cell.index, sizeof(BlockNumber));
    Expression block = code_.read(Type::u32, slot, code_.always(), Reach::shared);
    Expression writable = cell.writable;
    if (activates_) {
      const auto activate = [&] {
        const Expression tree = code_.input({Input::Kind::tree, tree_});
        return code_.call(RuntimeFunction::activate_slot, Type::u32, {tree, code_.constant(Type::i32, index), slot});
      };
      block = code_.only_if(writable & block.below(structure_.shared_blocks), activate, block);
      writable = !block.below(structure_.shared_blocks);
    }
    // The table is read after the slot, so that it is one that has the block's chunk.
    const Expression table_address = code_.input({Input::Kind::chunk_table, tree_, node.child_pool});
    const Expression table = code_.read(Type::address, table_address, code_.always(), Reach::shared);
    const std::int64_t blocks_a_chunk = std::int64_t{1} << structure_.pools[node.child_pool].chunk_shift;
    const Expression chunk = code_.read(Type::address, table.element(block / blocks_a_chunk, 8), code_.always());
    return {chunk, (block % blocks_a_chunk).as(Type::i64), writable};
  }

  void set_active(const NodeInfo& node, const Found& container, const CellIndex& index) {
    const Type result[] = {Type::boolean};
    const Value was_inactive = code_.builder.add(
        {Op::set_bit, {container.chunk.plus_bytes(node.plane), index.first, index.offset}}, result)[0];
    if (node.children.empty()) return;
    code_.write(code_.input({Input::Kind::topology_changed, tree_}), was_inactive, code_.always(), Reach::shared);
  }

  [[nodiscard]] Expression address(const Found& container, const CellIndex& index, int component) const {
    const int bytes = size_of(field_.element.scalar);
    return container.chunk.element(index.first, bytes)
        .element(index.offset, bytes)
        .plus_bytes(field_.planes[component]);
  }

  Values read(const Found& container, const CellIndex& index) {
    Values components;
    for (int component = 0; component < field_.element.components; ++component) {
      components.push_back(
          code_.read(ir::to_type(field_.element.scalar), address(container, index, component), code_.always()));
    }
    return components;
  }

  Values write(const Found& container, const CellIndex& index, const Values& components) {
    code_.builder.when(container.writable, [&] {
      const NodeInfo& node = structure_.nodes[field_.node];
      if (node.kind == NodeKind::bitmasked) set_active(node, container, index);
      for (int component = 0; component < field_.element.components; ++component) {
        code_.modify(access_, address(container, index, component), code_.always(), components[component]);
      }
    });
    return {};
  }

  Values background() {
    Values components;
    for (int component = 0; component < field_.element.components; ++component) {
      components.push_back(code_.background(resource_, component));
    }
    return components;
  }

  TaskBuilder& code_;
  const ir::Instruction& access_;
  int resource_;
  int tree_;
  const Structure& structure_;
  const FieldInfo& field_;
  bool activates_;
};

}  // namespace

Values lower_field_access(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                          const Values& components, bool may_activate) {
  return FieldAccess(code, access).lower(coordinates, components, may_activate);
}

}  // namespace lacuna::detail::passes
