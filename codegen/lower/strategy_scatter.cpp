// Chooses which additions, minima and maxima of a loop go to private tiles or copies.
#include "codegen/lower/windows.hpp"

namespace lacuna::detail::passes {
namespace {

/// Empty if nothing in the loop could tell that its additions to the resource, and the activations that come with them,
/// happen later. The answer is the same for all of them, since tiles are not added to their cells atomically.
std::string_view why_not_deferred(int resource, const LoopAccesses& loop) {
  const ResourceType& type = loop.signature()[resource];
  if (const std::string_view reason = why_no_tiles(type); !reason.empty()) return reason;
  const MemoryAccess& first = *std::ranges::find(loop.all(), resource, &MemoryAccess::resource);
  if (!loop.every(resource, [&](const MemoryAccess& each) { return first.commutes_with(each); }))
    return "the loop does something else with it too";
  if (type.element.scalar == ScalarType::boolean) return "booleans have no private tiles";
  if (first.instruction->attributes.combiner != Op::add && !type.is_array())
    return "only additions go to private tiles";
  const bool activates = type.is_in_tree() && !loop.every(resource, [](const MemoryAccess& each) {
    return each.instruction->attributes.passive;
  });
  const auto tests_activity = [&](const MemoryAccess& each) {
    return each.op() == Op::is_active && loop.signature()[each.resource()].tree == type.tree;
  };
  return activates && std::ranges::any_of(loop.all(), tests_activity) ? "the loop tests which cells are active" : "";
}

std::int64_t count_cells(const Window& window) {
  std::set<Cell> offsets;
  for (const MemoryAccess* member : window.members) offsets.insert(window.offset_of(*member));
  return std::ssize(offsets);
}

/// As many tiles as fit in `bytes`. A tile has a key, and each of its cells has the sums and a mark of one byte.
SharedTileShape shape_shared_tiles(const TilePlan& plan, std::int64_t bytes) {
  constexpr Cell box_by_axes[] = {{64, 1, 1, 1}, {8, 8, 1, 1}, {4, 4, 4, 1}, {2, 2, 4, 4}};
  constexpr int most_slots = 32;
  SharedTileShape shape{.box = box_by_axes[plan.axes - 1], .extents = box_by_axes[plan.axes - 1]};
  for (int axis = 0; axis < plan.axes; ++axis) shape.extents[axis] += plan.span[axis];
  shape.tile_bytes = sizeof(std::uint64_t) + shape.cells() * (std::ssize(plan.components) * size_of(plan.type) + 1);
  shape.slots = static_cast<int>(std::min<std::int64_t>(bytes / shape.tile_bytes, most_slots));
  return shape;
}

/// Gives each scatter an equal part of a block's shared memory, and drops the scatters that cannot use their part.
void divide_shared_memory(Strategy& strategy, std::vector<Window> scatters, const Signature& signature) {
  const auto refuse = [&](const Window& scatter, std::string_view reason) {
    for (const MemoryAccess* member : scatter.members) strategy.accesses.at(member->instruction).reason = reason;
    return true;
  };
  // With fewer cells than this, flushing a tile for each particle of an unsorted set costs more than sorted sets gain.
  constexpr int fewest_cells = 3;
  std::erase_if(scatters, [&](const Window& scatter) {
    if (!signature[scatter.members[0]->resource()].is_in_tree())
      return refuse(scatter, "only fields have private tiles");
    return count_cells(scatter) < fewest_cells && refuse(scatter, "too few additions near one cell for a private tile");
  });
  // With this much for each block, a multiprocessor still holds a few blocks.
  constexpr std::int64_t shared_bytes = 32 << 10;
  for (Window& scatter : scatters) {
    TilePlan plan = plan_for(scatter, signature);
    scatter.shared = shape_shared_tiles(plan, shared_bytes / std::ssize(scatters));
    if (strategy.is_serial) {
      refuse(scatter, "one thread runs the loop");
    } else if (size_of(plan.type) < 4) {
      refuse(scatter, "the type is too narrow for sums in shared memory");
    } else if (scatter.shared.slots < 2) {
      refuse(scatter, "two tiles do not fit in shared memory");
    } else {
      scatter.plan = static_cast<int>(strategy.tiles.size());
      strategy.tiles.push_back(std::move(plan));
      add_window(strategy, std::move(scatter), AccessMethod::scatter);
    }
  }
}

/// A tile has padded cells at constant steps, which suits a large window better than the array's own layout does.
void choose_whole_paths(Strategy& strategy, const LoopAccesses& loop) {
  constexpr std::size_t most_members = 9;
  for (TilePlan& plan : strategy.tiles) plan.has_whole_path = loop.signature()[plan.components[0].resource].is_array();
  for (const Window& window : strategy.windows) {
    const bool is_row = loop.is_along_row(*window.members[0]);
    if (window.members.size() > most_members && !is_row) strategy.tiles[window.plan].has_whole_path = false;
  }
}

void note_held_additions(Strategy& strategy, const ir::Region& region, const LoopAccesses& loop,
                         std::vector<const ir::Instruction*>& enclosing) {
  for (const ir::Instruction& instruction : region.body) {
    if (ir::is_access(instruction.op) && strategy.accesses.at(&instruction).method == AccessMethod::scatter) {
      // Each enclosing branch holds the addition, up to the region that has the scatter's last instruction.
      const ir::Instruction* const last = strategy.windows[strategy.accesses.at(&instruction).window].last;
      const auto has_last = [&](const ir::Region& each) {
        return last >= each.body.data() && last < each.body.data() + each.body.size();
      };
      for (auto branch = enclosing.rbegin();
           branch != enclosing.rend() && std::ranges::none_of((*branch)->regions, has_last); ++branch)
        strategy.held_past.emplace(*branch, &loop.of(instruction));
    }
    enclosing.push_back(&instruction);
    for (const ir::Region& inner : instruction.regions) note_held_additions(strategy, inner, loop, enclosing);
    enclosing.pop_back();
  }
}

}  // namespace

void choose_scatters(Strategy& strategy, const LoopAccesses& loop, const Target& target) {
  std::map<int, std::string_view> reasons;
  AccessSet deferred;
  for (const MemoryAccess& access : loop.all()) {
    if (access.op() != Op::atomic || !ir::is_reduction(access.instruction->attributes.combiner)) continue;
    AccessStrategy& choice = strategy.accesses.at(access.instruction);
    if (!reasons.contains(access.resource())) reasons[access.resource()] = why_not_deferred(access.resource(), loop);
    choice.reason = reasons[access.resource()];
    if (choice.reason.empty()) deferred.insert(access.instruction);
  }
  if (target.gpu)
    return divide_shared_memory(strategy, find_windows(loop, deferred, Timing::in_place), loop.signature());
  for (Window& scatter : find_windows(loop, deferred, Timing::deferred)) {
    scatter.plan = share_plan(strategy, plan_for(scatter, loop.signature()));
    add_window(strategy, std::move(scatter), AccessMethod::scatter);
  }
  choose_whole_paths(strategy, loop);
  std::vector<const ir::Instruction*> enclosing;
  note_held_additions(strategy, loop.loop().regions[0], loop, enclosing);
}

}  // namespace lacuna::detail::passes
