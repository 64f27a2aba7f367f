#include "codegen/lower/lower_sweep.hpp"

#include "codegen/lower/sweep_container.hpp"
#include "codegen/lower/tree_walk.hpp"

namespace lacuna::detail::passes {

Sweep::Sweep(TaskBuilder& code, const LoopAccesses& accesses, const Strategy& strategy, Expression lane)
    : code_(code),
      structure_(code.signature.structure(code.task.swept)),
      node_(code.signature.node(code.task.swept)),
      tiling_(strategy.sweep->tiling),
      lane_(lane),
      has_item_(code.always()),
      accesses_(accesses),
      strategy_(strategy) {}

void Sweep::build_piece(Expression item, const LoopBody& body) {
  Point piece(structure_.axes);
  for (int axis = structure_.axes - 1; axis >= 0; --axis) {
    piece[axis] =
        tiling_.pieces[axis] == 1 ? code_.constant(Type::i32, 0) : (item % tiling_.pieces[axis]).as(Type::i32);
    if (tiling_.pieces[axis] != 1) item = item / tiling_.pieces[axis];
  }
  entry_ = item;
  corner_.resize(structure_.axes);
  cell_.resize(structure_.axes);
  index_ = code_.constant(Type::i64, 0);
  before_piece();
  build_tiles(0, piece, body);
}

void Sweep::build_tiles(int axis, const Point& piece, const LoopBody& body) {
  if (axis == structure_.axes) {
    Values coordinates;
    for (int each = 0; each < axis; ++each) coordinates.push_back(cell_[each] + node_.origin[each]);
    before_tile();
    // Outside the branch, the tiles of an unrolled loop can share their loads.
    for (const MemoryAccess* access : strategy_.sweep->hoisted_loads) lower(*access, {});
    code_.iteration = entry_ * node_.container_cells + index_ + lane_.as(Type::i64);
    return code_.builder.when(is_active(), [&] { body.iteration(coordinates); });
  }
  const Expression record = code_.input({Input::Kind::containers}).element(entry_, sizeof(Container));
  const Expression first_cell = record.plus_bytes(offsetof(Container, first_cell) + 4 * axis).invariant_read(Type::i32);
  const auto build_tile = [&](Value tile) {
    corner_[axis] = code_(tile) * tiling_.tile[axis];
    cell_[axis] = first_cell + corner_[axis] + lane_coordinate(axis);
    index_ = index_ + corner_[axis].as(Type::i64) * tiling_.strides[axis];
    build_tiles(axis + 1, piece, body);
  };
  const Expression begin = piece[axis] * tiling_.piece[axis];
  if (tiling_.piece[axis] == 1) return build_tile(begin);
  if (axis == strategy_.sweep->unrolled_axis) {
    const Expression outer = index_;
    for (int tile = 0; tile < tiling_.tiles[axis]; ++tile) {
      index_ = outer;
      unrolled_cells_ = tile * tiling_.tile[axis] * tiling_.strides[axis];
      build_tile(code_.constant(Type::i32, tile));
    }
    return;
  }
  const Expression left = code_.constant(Type::i32, tiling_.tiles[axis]) - begin;
  code_.builder.for_(begin, begin + left.apply(Op::min, tiling_.piece[axis]), build_tile);
}

Expression Sweep::lane_coordinate(int axis) const {
  if (tiling_.tile[axis] == tiling_.lanes) return lane_;
  if (tiling_.tile[axis] == 1) return code_.constant(Type::i32, 0);
  return lane_ / tiling_.strides[axis] % tiling_.tile[axis];
}

Expression Sweep::is_active() const {
  const int ragged = tiling_.ragged_axis;
  const Expression exists = ragged < 0 ? has_item_ : has_item_ & (corner_[ragged] + lane_).below(node_.extents[ragged]);
  if (node_.kind != NodeKind::bitmasked) return exists;

  const ContainerPlace own = find_container(code_, entry_, {});
  Expression bits = own.chunk.plus_bytes(node_.plane);
  Expression first_bit = own.first_cell;
  if (strategy_.sweep->reads_mask_snapshot) {
    bits = code_.input({Input::Kind::mask_snapshot});
    first_bit = entry_ * round_up(node_.container_cells, Bits::word_bits);
  }
  return exists & test_own_bit(bits, first_bit + index_, exists);
}

/// For a cell inside the layout.
Expression Sweep::is_active_at(const Cell& offset) const {
  if (node_.kind == NodeKind::bitmasked) return test_neighbor_bit(offset);
  if (node_.pool == 0) return code_.always();
  const std::int64_t shared = structure_.shared_blocks * (node_.block_cells / node_.container_cells);
  return choose_container(offset, {}, structure_.axes - 1, Choice::by_lane,
                          [&](const Cell& step, auto) { return !(container_number(code_, entry_, step) < shared); });
}

Sweep::MaskPlace Sweep::find_mask(const Cell& offset, Choice choice) const {
  const auto choose = [&](const FromContainer& take) {
    return choose_container(offset, {}, structure_.axes - 1, choice, take);
  };
  const Expression chunk = choose([&](const Cell& step, auto) { return find_container(code_, entry_, step).chunk; });
  const Expression first = choose(
      [&](const Cell& step, std::int64_t wrap) { return find_container(code_, entry_, step).first_cell - wrap; });
  return {chunk.plus_bytes(node_.plane), first};
}

Values Sweep::lower(const MemoryAccess& access, const Values& components) {
  const int field = access.resource();
  const Cell offset = *accesses_.stencil_offset(access);
  if (access.op() == Op::is_active) return {is_in_layout(offset) & is_active_at(offset)};
  const ir::Reach reach = strategy_.of(access).writes_whole_rows ? ir::Reach::whole_row : ir::Reach::active_lanes;
  Values loaded;
  for (int component = 0; component < code_.signature[field].element.components; ++component) {
    if (access.writes()) {
      code_.write(tile_address(field, component, {}, {}), code_.always(), components[component], reach);
      continue;
    }
    const Expression value = load(field, component, offset);
    loaded.push_back(is_in_layout(offset).select(value, code_.background(field, component)));
  }
  return loaded;
}

/// Below a pointer, the tables send every step out of the layout to the background block, so no test is needed. A list
/// does need the test, since it can end within a container.
Expression Sweep::is_in_layout(const Cell& offset) const {
  Expression inside = code_.always();
  for (int axis = 0; axis < structure_.axes; ++axis) {
    if (offset[axis] == 0 || (node_.pool != 0 && !node_.is_list())) continue;
    inside = inside & is_inside(node_, axis, cell_[axis] + offset[axis], code_);
  }
  return inside;
}

/// Selects what `take` gives for the container that holds the cells `offset` away. The axes from 0 to `axis` are still
/// to be decided. The selects for outer axes are made first, so that the Builder can hoist them out of the inner loops.
Expression Sweep::choose_container(const Cell& offset, Cell step, int axis, Choice choice,
                                   const FromContainer& take) const {
  if (axis < 0) {
    std::int64_t wrap = 0;
    for (int each = 0; each < max_axes; ++each)
      wrap += std::int64_t{step[each]} * node_.extents[each] * tiling_.strides[each];
    return take(step, wrap);
  }
  if (axis == tiling_.ragged_axis && choice == Choice::by_tile)
    return choose_container(offset, step, axis - 1, choice, take);
  const int extent = node_.extents[axis];
  step[axis] = floor_divide(offset[axis], extent);
  const Expression near = choose_container(offset, step, axis - 1, choice, take);
  const int beyond = offset[axis] - step[axis] * extent;
  if (beyond == 0) return near;
  ++step[axis];
  const Expression place = choice == Choice::by_lane ? corner_[axis] + lane_coordinate(axis) : corner_[axis];
  return (place < extent - beyond).select(near, choose_container(offset, step, axis - 1, choice, take));
}

std::int64_t Sweep::distance_of(const Cell& offset) const {
  std::int64_t distance = 0;
  for (int axis = 0; axis < max_axes; ++axis) distance += offset[axis] * tiling_.strides[axis];
  return distance;
}

Sweep::TilePlace Sweep::find_tile(int field, int component, const Cell& offset, const Cell& step, Choice choice) const {
  const FieldInfo& info = code_.signature.field(field);
  const int bytes = info.stride;
  const auto start = [&](const Cell& chosen, std::int64_t wrap) {
    const ContainerPlace found = find_container(code_, entry_, chosen);
    return found.chunk.element(found.first_cell - wrap, bytes);
  };
  const Expression base =
      choose_container(offset, step, structure_.axes - 1, choice, start).element(index_ - unrolled_cells_, bytes);
  return {code_.in_first_plane(base, field),
          code_.step_to_plane(field, component) + (unrolled_cells_ + distance_of(offset)) * bytes, bytes};
}

Expression Sweep::read_tile(int field, int component, const Cell& offset) const {
  const Type type = to_type(code_.signature[field].element.scalar);
  const Expression address = tile_address(field, component, offset, {});
  return accesses_.is_read_only(field) ? address.invariant_read(type)
                                       : code_.read(type, address, code_.always(), ir::Reach::whole_row);
}

}  // namespace lacuna::detail::passes
