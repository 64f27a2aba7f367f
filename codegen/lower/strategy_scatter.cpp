// Chooses which additions of a loop go to private tiles.
#include <utility>

#include "codegen/ir/position_in.hpp"
#include "codegen/lower/strategy.hpp"

namespace lacuna::detail::passes {
namespace {

/// With fewer cells than this, flushing a tile for each particle of an unsorted set costs more than sorted sets gain.
constexpr std::size_t fewest_cells = 3;

Cell offset_from(const Cell& low, const MemoryAccess& access) {
  Cell offset{};
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis)
    offset[axis] = access.subscripts[axis].offset - low[axis];
  return offset;
}

/// Additions that may become one scatter.
struct ScatterCandidate {
  std::vector<const MemoryAccess*> members;
  Cell low;  ///< of the constants in the members' indices
  Cell high;
};

/// Empty if nothing in the loop could tell that the atomic, and the activation that comes with it, happen later.
std::string_view why_not_deferred(const MemoryAccess& access, const LoopAccesses& loop) {
  const Signature& signature = loop.signature();
  const ResourceType& resource = signature[access.resource()];
  const bool activates = !access.instruction->attributes.passive;
  if (access.instruction->attributes.combiner != Op::add) return "only additions go to private tiles";
  if (resource.field < 0) return "only fields have private tiles";
  if (resource.node == 0 || resource.lengths >= 0) return "lists and fields of the root have no private tiles";
  for (const MemoryAccess& other : loop.all()) {
    if (other.op() == Op::is_active) {
      if (activates && signature[other.resource()].tree == resource.tree)
        return "the loop tests which cells are active";
    } else if (other.resource() == access.resource() && !access.commutes_with(other)) {
      return "the loop does more than add to this field";
    }
  }
  return {};
}

bool try_to_join(ScatterCandidate& group, const MemoryAccess& access, const Signature& signature) {
  const MemoryAccess& first = *group.members.front();
  const ResourceType& ours = signature[first.resource()];
  const ResourceType& theirs = signature[access.resource()];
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

ScatterPlan plan_scatter(const ScatterCandidate& group, const Signature& signature) {
  std::vector<ScatterPlan::Component> components;
  std::vector<Cell> offsets;
  for (const MemoryAccess* member : group.members) {
    const ResourceType& resource = signature[member->resource()];
    for (int component = 0; component < resource.element.components; ++component)
      position_in(components, {resource.field, component});
    position_in(offsets, offset_from(group.low, *member));
  }
  const ResourceType& first = signature[group.members.front()->resource()];
  ScatterPlan result(first.axes, first.node, first.element.scalar, std::move(components), std::move(offsets));
  result.is_passive = group.members.front()->instruction->attributes.passive;
  return result;
}

void refuse_scatter(Strategy& strategy, std::span<const MemoryAccess* const> members, std::string_view reason) {
  for (const MemoryAccess* member : members) strategy.accesses.at(member->instruction).reason = reason;
}

/// Appends the scatters of the region, after the scatters of the regions inside it.
void find_scatters(Strategy& strategy, const ir::Region& region, const LoopAccesses& loop) {
  std::vector<ScatterCandidate> candidates;
  for (const ir::Instruction& instruction : region.body) {
    for (const ir::Region& inner : instruction.regions) find_scatters(strategy, inner, loop);
    if (instruction.op != Op::atomic) continue;
    const MemoryAccess& access = loop.of(instruction);
    if (const std::string_view reason = why_not_deferred(access, loop); !reason.empty()) {
      strategy.accesses.at(&instruction).reason = reason;
      continue;
    }
    const auto joins = [&](ScatterCandidate& group) { return try_to_join(group, access, loop.signature()); };
    if (std::ranges::any_of(candidates, joins)) continue;
    candidates.push_back({{&access}, offset_from({}, access), offset_from({}, access)});
  }
  for (const ScatterCandidate& group : candidates) {
    ScatterPlan plan = plan_scatter(group, loop.signature());
    if (plan.offsets.size() < fewest_cells) {
      refuse_scatter(strategy, group.members, "too few additions near one cell for a private tile");
    } else {
      strategy.scatters.push_back({group.members, group.low, std::move(plan)});
    }
  }
}

/// As many tiles as fit in `bytes`. A tile has a key, and each of its cells has the sums and a mark of one byte.
SharedTileShape shape_shared_tiles(const ScatterPlan& plan, std::int64_t bytes) {
  constexpr Cell box_by_axes[] = {{64, 1, 1, 1}, {8, 8, 1, 1}, {4, 4, 4, 1}, {2, 2, 4, 4}};
  constexpr int most_slots = 32;
  SharedTileShape shape{.box = box_by_axes[plan.axes - 1], .extents = box_by_axes[plan.axes - 1]};
  for (int axis = 0; axis < plan.axes; ++axis) shape.extents[axis] += plan.extents[axis] - plan.box[axis];
  shape.tile_bytes = sizeof(std::uint64_t) + shape.cells() * (std::ssize(plan.components) * size_of(plan.type) + 1);
  shape.slots = static_cast<int>(std::min<std::int64_t>(bytes / shape.tile_bytes, most_slots));
  return shape;
}

/// Gives each scatter an equal part of a block's shared memory, and drops the scatters that cannot use their part.
void divide_shared_memory(Strategy& strategy) {
  // With this much for each block, a multiprocessor still holds a few blocks.
  constexpr std::int64_t shared_bytes = 32 << 10;
  std::vector<ScatterStrategy> all = std::exchange(strategy.scatters, {});
  for (ScatterStrategy& scatter : all) {
    scatter.shared = shape_shared_tiles(scatter.plan, shared_bytes / std::ssize(all));
    if (strategy.is_serial) {
      refuse_scatter(strategy, scatter.members, "one thread runs the loop");
    } else if (size_of(scatter.plan.type) < 4) {
      refuse_scatter(strategy, scatter.members, "the type is too narrow for sums in shared memory");
    } else if (scatter.shared.slots < 2) {
      refuse_scatter(strategy, scatter.members, "two tiles do not fit in shared memory");
    } else {
      strategy.scatters.push_back(std::move(scatter));
    }
  }
}

}  // namespace

Cell ScatterStrategy::offset_of(const MemoryAccess& member) const { return offset_from(low, member); }

void choose_scatters(Strategy& strategy, const LoopAccesses& loop, const Target& target) {
  find_scatters(strategy, loop.loop().regions[0], loop);
  if (target.gpu) divide_shared_memory(strategy);
  for (int index = 0; index < std::ssize(strategy.scatters); ++index) {
    for (const MemoryAccess* member : strategy.scatters[index].members) {
      AccessStrategy& choice = strategy.accesses.at(member->instruction);
      choice.method = AccessMethod::scatter;
      choice.scatter = index;
    }
  }
}

}  // namespace lacuna::detail::passes
