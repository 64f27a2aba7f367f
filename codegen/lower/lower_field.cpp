#include "codegen/lower/lower_field.hpp"

#include "codegen/lower/lower_log.hpp"
#include "codegen/lower/tree_walk.hpp"

namespace lacuna::detail::passes {
namespace {

using Found = TreeWalk::Found;
using CellIndex = TreeWalk::CellIndex;

class FieldAccess {
 public:
  FieldAccess(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates, AccessHints hints)
      : code_(code),
        access_(access),
        coordinates_(coordinates),
        resource_(access.attributes.resource),
        structure_(code.signature.structure(resource_)),
        node_(code.signature.node(resource_)),
        changes_(access.op != Op::load && access.op != Op::is_active && !access.attributes.passive),
        uses_cache_(node_.pool != 0 && (changes_ || !hints.may_activate)),
        along_row_(hints.along_row),
        fits_(hints.fits ? code(hints.fits) : code.always()),
        walk_(code, resource_, changes_, changes_ || hints.may_activate) {}

  Values lower(const Values& components) {
    Point cell;
    Expression inside = code_.always();
    for (int axis = 0; axis < structure_.axes; ++axis) {
      cell.push_back(coordinates_[axis] - node_.origin[axis]);
      inside = inside & is_inside(node_, axis, cell.back(), code_);
    }
    if (changes_) code_.check(FaultKind::wrapped_index, fits_, resource_, coordinates_);
    if (changes_) code_.check(FaultKind::out_of_range, inside, resource_, coordinates_);
    return code_.builder.if_(
        inside & fits_, [&] { return access_cell(cell, components); }, [&] { return result_outside(); });
  }

 private:
  Values access_cell(const Point& cell, const Values& components) {
    switch (access_.op) {
      case Op::load: return along_row_ ? read_rows(cell) : read_anywhere(cell);
      case Op::is_active: return is_active(code_.signature[resource_].node, cell);
      case Op::claim: return claim(cell);
      case Op::fetch:
        return in_container(node_, cell, [&](const Found& at, const CellIndex& index) {
          write(at, index, {});
          return code_.fetch(access_, address(at, index, 0), at.live, components);
        });
      case Op::deactivate: request_removal(code_, access_, coordinates_); return {};
      default: break;
    }
    const auto write_cell = [&] {
      in_container(node_, cell, [&](const Found& at, const CellIndex& index) { return write(at, index, components); });
    };
    code_.builder.when(changes_ ? code_.always() : is_active(code_.signature[resource_].node, cell)[0], write_cell);
    return {};
  }

  Values result_outside() {
    if (access_.op == Op::is_active) return {code_.constant(Type::boolean, 0)};
    if (access_.op == Op::claim) return {capacity()};
    if (access_.op == Op::fetch) return {code_.constant(to_type(code_.signature[resource_].element.scalar), 0)};
    Values components;
    for (int component = 0; component < std::ssize(access_.results); ++component) {
      components.push_back(code_.background(resource_, component));
    }
    return components;
  }

  /// Calls `visit(what the cell holds, the cell)` once for each set of lanes with the same cell.
  template <class Visit>
  Values inside_cell(int node, const Point& cell, Visit visit) {
    return code_.with_region(Op::group_by, {cell.begin(), cell.end()}, [&](const Values& key) {
      const Point shared = code_.point(key);
      return visit(uses_cache_ ? walk_.find_cached(node, shared) : walk_.find_inside(node, shared), shared);
    });
  }

  /// Calls `visit(the container, the cell's index)` once for each set of lanes with the same container.
  template <class Visit>
  Values in_container(const NodeInfo& node, const Point& cell, Visit visit) {
    return inside_cell(node.parent, walk_.parent_cell(node, cell), [&](const Found& container, const Point& parent) {
      return visit(container, walk_.index_in(node, container, cell, parent));
    });
  }

  [[nodiscard]] Expression address(const Found& container, const CellIndex& index, int component) const {
    const FieldInfo& field = code_.signature.field(resource_);
    return code_.in_first_plane(container.chunk, resource_)
        .element(index.first, field.stride)
        .element(index.offset, field.stride)
        .plus_bytes(code_.step_to_plane(resource_, component));
  }

  Values read(const Found& container, const CellIndex& index) {
    const Type type = to_type(code_.signature[resource_].element.scalar);
    Values components;
    for (int component = 0; component < std::ssize(access_.results); ++component) {
      components.push_back(code_.read(type, address(container, index, component), code_.always()));
    }
    return components;
  }

  /// Each container's part of the row is one masked load.
  Values read_rows(const Point& cell) {
    return in_container(node_, cell,
                        [&](const Found& container, const CellIndex& index) { return read(container, index); });
  }

  /// Every lane finds its container before any reads, so that their cache misses overlap.
  Values read_anywhere(const Point& cell) {
    const Point parent = walk_.parent_cell(node_, cell);
    const Values start = inside_cell(node_.parent, parent, [&](const Found& container, const Point&) {
      return Values{
          container.chunk.element(container.index * node_.container_cells, code_.signature.field(resource_).stride)};
    });
    const Found shifted{code_(start[0]), code_.constant(Type::i64, 0), code_.always()};
    return read(shifted, walk_.index_in(node_, shifted, cell, parent));
  }

  Values write(const Found& container, const CellIndex& index, const Values& components) {
    code_.builder.when(container.live, [&] {
      if (changes_ && node_.kind == NodeKind::bitmasked) walk_.set_active(node_, container, index);
      for (int component = 0; component < std::ssize(components); ++component) {
        code_.modify(access_, component, address(container, index, component), code_.always(), components[component]);
      }
    });
    return {};
  }

  Values is_active(int index, const Point& cell) {
    const NodeInfo& node = structure_.nodes[index];
    if (index == 0) return {code_.always()};
    if (node.kind == NodeKind::dense) return is_active(node.parent, walk_.parent_cell(node, cell));
    if (node.holds_blocks())
      return inside_cell(index, cell, [](const Found& block, const Point&) { return Values{block.live}; });
    return in_container(node, cell, [&](const Found& container, const CellIndex& at) {
      const Expression bit = at.first + at.offset.as(Type::i64);
      const Expression byte = code_.read(Type::u8, container.chunk.plus_bytes(node.plane).element(bit >> 3, 1),
                                         code_.always(), walk_.reach(false));
      return Values{((byte.as(Type::i32) >> (bit & 7).as(Type::i32)) & 1).as(Type::boolean)};
    });
  }

  Expression capacity() { return code_.constant(Type::i32, code_.signature.capacity(resource_)); }

  /// The lane is one of the keys, so each lane is a group of its own.
  Values claim(const Point& cell) {
    const Values keys = ir::joined({cell.begin(), cell.end()}, {{code_.lane()}});
    const Expression position = code_(code_.with_region(Op::group_by, keys, [&](const Values& key) {
      const Point list = code_.point(std::span(key).first(cell.size()));
      return in_container(node_, list, [&](const Found& container, const CellIndex& index) {
        return Values{code_.only_if(container.live, [&] { return lengthen(container, index); }, capacity())};
      });
    })[0]);
    code_.check(FaultKind::list_full, position < capacity(), resource_, coordinates_);
    return {position};
  }

  Expression lengthen(const Found& container, const CellIndex& index) {
    write(container, index, {});
    const Expression length = address(container, index, 0);
    const Type result[] = {Type::i32};
    const Expression before =
        code_(code_.builder.add({Op::fetch_add, {length, code_.constant(Type::i32, 1)}}, result)[0]);
    code_.update(Op::min, Type::i32, length, !(before < capacity()), capacity());
    return before.apply(Op::min, capacity());
  }

  TaskBuilder& code_;
  const ir::Instruction& access_;
  const Point& coordinates_;
  int resource_;
  const Structure& structure_;
  const NodeInfo& node_;
  bool changes_;
  bool uses_cache_;
  bool along_row_;
  Expression fits_;
  TreeWalk walk_;
};

}  // namespace

Expression all_hold(TaskBuilder& code, std::span<const Value> guards) {
  Expression all = code.always();
  for (const Value guard : guards) all = all & guard;
  return all;
}

Values lower_field_access(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                          const Values& components, AccessHints hints) {
  return FieldAccess(code, access, coordinates, hints).lower(components);
}

}  // namespace lacuna::detail::passes
