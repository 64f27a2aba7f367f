// Chooses which loads of a loop on the CPU share the work of finding their cells.
#include "codegen/lower/windows.hpp"

namespace lacuna::detail::passes {
namespace {

void choose_staging(Strategy& strategy, const LoopAccesses& loop) {
  // Copying a tile pays only if each of its cells is read a few times.
  constexpr int fewest_loads = 4;
  std::map<int, AccessSet> walks;
  for (const MemoryAccess& access : loop.all()) {
    const AccessMethod method = strategy.of(access).method;
    if (access.op() == Op::load && (method == AccessMethod::walk || method == AccessMethod::row_walk))
      walks[access.resource()].insert(access.instruction);
  }
  AccessSet staged;
  for (auto& [field, loads] : walks) {
    if (std::ssize(loads) >= fewest_loads && loop.is_read_only(field) && why_no_tiles(loop.signature()[field]).empty())
      staged.merge(loads);
  }
  // The accesses are in program order, so their addresses tell which comes first.
  const std::vector<Window> windows = find_windows(loop, staged, Timing::in_place);
  for (Window window : windows) {
    window.is_interrupted = std::ranges::any_of(windows, [&](const Window& other) {
      return other.members.front() > window.members.front() && other.members.front() < window.members.back();
    });
    window.plan = share_plan(strategy, plan_for(window, loop.signature()));
    add_window(strategy, std::move(window), AccessMethod::staged);
  }
}

/// Whether each lane has an address of its own, and not the next after its neighbour's or the same.
bool is_gather(const MemoryAccess& load, const RowMotion& motion) {
  if (!motion.are_known(load.index())) return true;
  const auto slope = [&](ir::Value coordinate) { return motion.of(coordinate)->slope; };
  const std::int64_t along_row = slope(load.index().back());
  return along_row < 0 || along_row > 1 || std::ranges::count_if(load.index(), slope) > along_row;
}

void choose_array_windows(Strategy& strategy, const LoopAccesses& loop) {
  AccessSet gathers;
  for (const MemoryAccess& access : loop.all()) {
    const ResourceType& type = loop.signature()[access.resource()];
    const bool is_plain_load = access.op() == Op::load && !access.instruction->attributes.passive;
    if (is_plain_load && type.is_array() && type.axes > 0 && type.stride > 0 && loop.is_read_only(access.resource()) &&
        is_gather(access, *strategy.motion))
      gathers.insert(access.instruction);
  }
  for (Window& window : find_windows(loop, gathers, Timing::in_place)) {
    if (window.members.size() > 1) add_window(strategy, std::move(window), AccessMethod::array_window);
  }
}

}  // namespace

void choose_gathers(Strategy& strategy, const LoopAccesses& loop) {
  choose_staging(strategy, loop);
  if (strategy.interior) choose_array_windows(strategy, loop);
}

}  // namespace lacuna::detail::passes
