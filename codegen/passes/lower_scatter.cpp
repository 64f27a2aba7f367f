#include "codegen/passes/lower_scatter.hpp"

#include "codegen/passes/lower_field.hpp"

namespace lacuna::detail::passes {
namespace {

using Header = ScatterPlan::Header;

/// With fewer cells than this, flushing a tile for each particle of an unsorted set costs more than sorted ones gain.
constexpr std::size_t fewest_cells = 3;

Cell offset_from(const Cell& low, const MemoryAccess& access) {
  Cell offset{};
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis)
    offset[axis] = access.subscripts[axis].offset - low[axis];
  return offset;
}

}  // namespace

Scatters::Scatters(TaskBuilder& code, const ir::Instruction& loop, const LoopAccesses& accesses)
    : code_(code), accesses_(accesses) {
  if (code.task.gpu && code.task.gpu->is_alone) return;
  find_groups(loop.regions[0]);
  if (code.task.gpu) give_shared_tiles();
}

/// The groups share out as much as still lets a multiprocessor hold a few blocks. One that gets too little is lowered
/// as plain atomics.
void Scatters::give_shared_tiles() {
  constexpr std::int64_t shared_bytes = 32 << 10;
  for (Group& group : groups_) {
    const std::int64_t share = shared_bytes / std::ssize(groups_);
    if (SharedTiles::fit(plan(group), share)) {
      group.tiles.emplace(code_, plan(group), share);
    } else {
      for (const MemoryAccess* member : group.members) group_of_.erase(member->instruction);
    }
  }
}

void Scatters::find_groups(const ir::Region& region) {
  std::vector<Group> found;
  for (const ir::Instruction& instruction : region.body) {
    for (const ir::Region& inner : instruction.regions) find_groups(inner);
    if (instruction.op != Op::atomic || !can_defer(accesses_.of(instruction))) continue;
    const MemoryAccess& access = accesses_.of(instruction);
    if (std::ranges::any_of(found, [&](Group& group) { return try_to_add(group, access); })) continue;
    found.push_back({{&access}, offset_from({}, access), offset_from({}, access)});
  }
  for (Group& group : found) {
    if (plan(group).offsets.size() < fewest_cells) continue;
    for (const MemoryAccess* member : group.members) group_of_[member->instruction] = groups_.size();
    groups_.push_back(std::move(group));
  }
}

/// Whether nothing in the loop could tell that the addition, and the activation with it, happen later.
bool Scatters::can_defer(const MemoryAccess& access) const {
  const ir::Resource& resource = code_.resources[access.resource()];
  const bool activates = !access.instruction->attributes.passive;
  if (resource.field < 0 || resource.node == 0 || resource.lengths >= 0 ||
      access.instruction->attributes.combiner != Op::add)
    return false;
  return std::ranges::all_of(accesses_.all(), [&](const MemoryAccess& other) {
    if (other.op() == Op::is_active) return !activates || code_.resources[other.resource()].tree != resource.tree;
    return other.resource() != access.resource() || access.commutes_with(other);
  });
}

bool Scatters::try_to_add(Group& group, const MemoryAccess& access) const {
  const MemoryAccess& first = *group.members.front();
  const ir::Resource& ours = code_.resources[first.resource()];
  const ir::Resource& theirs = code_.resources[access.resource()];
  if (ours.tree != theirs.tree || ours.node != theirs.node || ours.element.scalar != theirs.element.scalar)
    return false;
  if (first.instruction->attributes.passive != access.instruction->attributes.passive) return false;
  Cell low = group.low;
  Cell high = group.high;
  for (int axis = 0; axis < ours.axes; ++axis) {
    low[axis] = std::min(low[axis], access.subscripts[axis].offset);
    high[axis] = std::max(high[axis], access.subscripts[axis].offset);
    const bool is_near = std::int64_t{high[axis]} - low[axis] <= ScatterPlan::widest_span;
    if (!is_near || access.subscripts[axis].base != first.subscripts[axis].base) return false;
  }
  group.members.push_back(&access);
  group.low = low;
  group.high = high;
  return true;
}

ScatterPlan Scatters::plan(const Group& group) const {
  std::vector<ScatterPlan::Component> components;
  std::vector<Cell> offsets;
  for (const MemoryAccess* member : group.members) {
    const ir::Resource& resource = code_.resources[member->resource()];
    for (int component = 0; component < resource.element.components; ++component)
      position_in(components, {resource.field, component});
    position_in(offsets, offset_from(group.low, *member));
  }
  const ir::Resource& first = code_.resources[group.members.front()->resource()];
  ScatterPlan result(first.axes, first.node, first.element.scalar, std::move(components), std::move(offsets));
  result.is_passive = group.members.front()->instruction->attributes.passive;
  return result;
}

/// A whole cell of a tile for each of the plan's offsets.
Values Scatters::terms(const Group& group, const ScatterPlan& plan) const {
  Values cells(plan.offsets.size() * plan.width);
  for (const MemoryAccess* member : group.members) {
    const auto cell = std::ranges::find(plan.offsets, offset_from(group.low, *member)) - plan.offsets.begin();
    const auto first =
        std::ranges::find(plan.components, code_.resources[member->resource()].field, &ScatterPlan::Component::field);
    Value* sum = &cells[cell * plan.width + (first - plan.components.begin())];
    for (const Value term : group.terms.at(member)) {
      *sum = *sum ? code_(*sum) + term : term;
      ++sum;
    }
  }
  const Value zero = code_.constant(ir::to_type(plan.type), 0);
  std::ranges::replace(cells, Value{}, zero);
  return cells;
}

void Scatters::lower(const MemoryAccess& access, const Point& coordinates, const Values& components,
                     const Values& guards) {
  Group& group = groups_[group_of_.at(access.instruction)];
  if (group.tiles) return add_on_gpu(group, access, coordinates, components, all_hold(code_, guards));
  Values& terms = group.terms[&access] = components;
  if (access.instruction->attributes.passive) {
    for (Value& term : terms) term = all_hold(code_, guards).select(term, code_.constant(code_(term).type(), 0));
  } else {
    for (int axis = 0; axis < std::ssize(guards); ++axis) group.guards[{axis, guards[axis]}] = coordinates[axis];
  }
  if (&access != group.members.back()) return;
  code_.builder.when(check_guards(group, coordinates), [&] { accumulate(group, base_of(group, access, coordinates)); });
}

/// One test for the whole scatter. Gives whether no index has wrapped around.
Expression Scatters::check_guards(const Group& group, Point cell) {
  Expression all = code_.always();
  for (const auto& [guard, coordinate] : group.guards) all = all & guard.second;
  code_.builder.when(!all, [&] {
    for (const auto& [guard, coordinate] : group.guards)
      cell[guard.first] = code_(guard.second).select(cell[guard.first], coordinate);
    code_.check(ir::FaultKind::wrapped_index, all, group.members.front()->resource(), cell);
  });
  return all;
}

Point Scatters::base_of(const Group& group, const MemoryAccess& access, Point cell) const {
  const Cell offset = offset_from(group.low, access);
  const Cell& origin = code_.resources.node(access.resource()).origin;
  for (int axis = 0; axis < std::ssize(cell); ++axis) cell[axis] = cell[axis] - offset[axis] - origin[axis];
  return cell;
}

/// Each addition is made where it stands, as holding them all until the last would take a register apiece.
void Scatters::add_on_gpu(Group& group, const MemoryAccess& access, const Point& coordinates, const Values& terms,
                          Expression fits) {
  if (&access == group.members.front()) group.tiles->find_tile(base_of(group, access, coordinates));
  if (!access.instruction->attributes.passive)
    code_.check(ir::FaultKind::wrapped_index, fits, access.resource(), coordinates);
  code_.builder.when(fits, [&] {
    const Expression added =
        group.tiles->try_to_add(offset_from(group.low, access), code_.resources[access.resource()].field, terms);
    code_.builder.when(!added, [&] { add_to_tree(access, coordinates, terms); });
  });
}

void Scatters::flush_shared_tiles() {
  for (Group& group : groups_) {
    if (!group.tiles) continue;
    group.tiles->flush([&](int field, Point cell, const Values& sums) {
      const auto adds_to_field = [&](const MemoryAccess* member) {
        return code_.resources[member->resource()].field == field;
      };
      const MemoryAccess& access = **std::ranges::find_if(group.members, adds_to_field);
      const Cell& origin = code_.resources.node(access.resource()).origin;
      for (int axis = 0; axis < std::ssize(cell); ++axis) cell[axis] = cell[axis] + origin[axis];
      add_to_tree(access, cell, sums);
    });
  }
}

void Scatters::add_to_tree(const MemoryAccess& access, const Point& coordinates, const Values& terms) {
  const int outer = code_.builder.set_location(access.instruction->location);
  ir::Instruction whole_element = *access.instruction;  // a tile's sums may come from additions to other components
  whole_element.attributes.component = -1;
  lower_field_access(
      code_, whole_element, coordinates, terms,
      {.may_activate = accesses_.may_activate_tree(code_.resources[access.resource()].tree), .along_row = false});
  code_.builder.set_location(outer);
}

void Scatters::accumulate(const Group& group, const Point& base) {
  const MemoryAccess& first = *group.members.front();
  const int scatter = static_cast<int>(code_.task.scatters.size());
  code_.task.scatters.push_back({plan(group), first.resource(), first.instruction->location});
  const ScatterPlan& plan = code_.task.scatters.back().plan;
  code_.task.order_matters |= is_float(ir::to_type(plan.type));

  Values key;
  Expression slot = code_.constant(Type::i32, 0);
  Expression bit = slot;
  Expression cell = slot;
  std::vector<std::int64_t> offsets(plan.offsets.size());
  const int cell_bytes = plan.width * size_of(plan.type);
  for (int axis = 0; axis < plan.axes; ++axis) {
    key.push_back(base[axis] / plan.box[axis] + 1);
    slot = slot * plan.slots[axis] + code_(key.back()) % plan.slots[axis];
    bit = bit * plan.box[axis] + base[axis] % plan.box[axis];
    cell = cell * plan.extents[axis] + base[axis] % plan.box[axis];
    for (std::size_t index = 0; index < offsets.size(); ++index) {
      offsets[index] = offsets[index] * plan.extents[axis] + plan.offsets[index][axis] * cell_bytes;
    }
  }

  const Expression memory = code_.input({Input::Kind::scatter_memory, scatter});
  const Values own = ir::joined({code_.lane(), slot, bit, cell}, key);
  ir::Instruction sums{Op::accumulate, ir::joined(own, terms(group, plan)), {.offsets = std::move(offsets)}};
  sums.regions.push_back(code_.builder.region(Op::accumulate, code_.builder.types_of(own), [&](const Values& lane) {
    const Expression header = open_tile(scatter, code_(lane[1]), std::span(lane).subspan(4));
    const Expression word = header.plus_bytes(offsetof(Header, bases)).element(code_(lane[2]) / Bits::word_bits, 8);
    const Expression mark = code_.constant(Type::u64, 1) << (code_(lane[2]) % Bits::word_bits).as(Type::u64);
    code_.write(word, code_.always(), code_.read(Type::u64, word, code_.always()) | mark);
    return Values{
        memory.plus_bytes(plan.header_bytes()).element(lane[1], plan.tile_bytes).element(lane[3], cell_bytes)};
  }));
  code_.builder.add(std::move(sums));
}

/// Makes the slot's tile the one with this key, and gives the address of its header.
Expression Scatters::open_tile(int scatter, Expression slot, std::span<const Value> key) {
  const Expression header = code_.input({Input::Kind::scatter_memory, scatter}).element(slot, sizeof(Header));
  const auto key_address = [&](int axis) { return header.plus_bytes(offsetof(Header, key)).plus_bytes(4 * axis); };
  Expression difference = code_.constant(Type::i32, 0);
  for (int axis = 0; axis < std::ssize(key); ++axis) {
    difference = difference | (code_.read(Type::i32, key_address(axis), code_.always()) ^ key[axis]);
  }
  code_.builder.when(!difference.equals(0), [&] {
    code_.call(RuntimeFunction::flush_tile, Type::boolean, {code_.input({Input::Kind::scatter, scatter}), slot});
    for (int axis = 0; axis < std::ssize(key); ++axis) code_.write(key_address(axis), code_.always(), key[axis]);
  });
  return header;
}

}  // namespace lacuna::detail::passes
