// Gathers a loop's accesses into windows, for the strategies that use them.
#pragma once

#include <set>

#include "codegen/lower/strategy.hpp"

namespace lacuna::detail::passes {

using AccessSet = std::set<const ir::Instruction*>;

/// Whether the members may be put off, as additions on the CPU may. A window can then have members in branches, or be
/// loose.
enum class Timing { in_place, deferred };

/// Each of the accesses is in exactly one of the windows.
std::vector<Window> find_windows(const LoopAccesses& loop, AccessSet accesses, Timing timing);

/// Empty if the resource can have tiles.
std::string_view why_no_tiles(const ResourceType& resource);
TilePlan plan_for(const Window& window, const Signature& signature);

/// Adds the plan to the strategy, or widens one for the same data, and gives its position.
int share_plan(Strategy& strategy, const TilePlan& plan);
/// Also gives the members their method.
void add_window(Strategy& strategy, Window window, AccessMethod method);

}  // namespace lacuna::detail::passes
