#include "codegen/lower/windows.hpp"

namespace lacuna::detail::passes {
namespace {

Cell offset_from(const Cell& low, const MemoryAccess& access) {
  Cell offset{};
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis)
    offset[axis] = access.subscripts[axis].offset - low[axis];
  return offset;
}

/// Whether one tile can serve both.
bool can_share_tiles(const MemoryAccess& a, const MemoryAccess& b, const Signature& signature) {
  const ResourceType& ours = signature[a.resource()];
  const ResourceType& theirs = signature[b.resource()];
  const bool has_same_cells = ours.is_in_tree() && ours.tree == theirs.tree && ours.node == theirs.node;
  const bool is_extremum =
      a.writes() && a.instruction->attributes.combiner != Op::add;  // it may need an atomic of its own
  return (has_same_cells || a.resource() == b.resource()) && ours.element.scalar == theirs.element.scalar &&
         a.instruction->attributes.passive == b.instruction->attributes.passive && !is_extremum;
}

bool try_to_join(Window& window, const MemoryAccess& access, const Signature& signature) {
  const MemoryAccess& first = *window.members.front();
  if (!can_share_tiles(first, access, signature)) return false;
  Cell low = window.low;
  Cell high = window.high;
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis) {
    low[axis] = std::min(low[axis], access.subscripts[axis].offset);
    high[axis] = std::max(high[axis], access.subscripts[axis].offset);
    const bool is_near = std::int64_t{high[axis]} - low[axis] <= TilePlan::widest_span;
    if (!is_near || access.subscripts[axis].base != first.subscripts[axis].base) return false;
  }
  window.members.push_back(&access);
  window.low = low;
  window.high = high;
  return true;
}

/// Calls `visit` on the instruction and, if that is a branch, on all that only further branches enclose.
template <class Visit>
void walk_branches(const ir::Instruction& instruction, const Visit& visit) {
  visit(instruction);
  if (instruction.op != Op::if_) return;
  for (const ir::Region& side : instruction.regions) {
    for (const ir::Instruction& inner : side.body) walk_branches(inner, visit);
  }
}

class WindowFinder {
 public:
  WindowFinder(const LoopAccesses& loop, AccessSet accesses, Timing timing)
      : loop_(loop), left_(std::move(accesses)), is_deferred_(timing == Timing::deferred), are_few_(left_.size() <= 8) {
    find_in(loop.loop().regions[0]);
  }

  std::vector<Window> windows;

 private:
  struct Candidate : Window {
    const ir::Instruction* first = nullptr;  ///< like `last`
    bool has_branches = false;
  };

  void find_in(const ir::Region& region) {
    std::vector<Candidate> candidates;
    for (const ir::Instruction& holder : region.body) {
      if (holder.op != Op::if_ || is_deferred_) gather_from(holder, candidates);
    }
    // A window that lies wholly in one branch is found again there.
    std::erase_if(candidates, [](const Candidate& each) { return each.first == each.last && each.has_branches; });
    if (is_deferred_) merge_lone_cells(candidates);
    for (Candidate& window : candidates) {
      // If additions wait for the region's end, all its checks come before its first change.
      if (is_deferred_ && are_few_) window.last = &region.body.back();
      for (const MemoryAccess* member : window.members) left_.erase(member->instruction);
      windows.push_back(window);
    }
    for (const ir::Instruction& instruction : region.body) {
      for (const ir::Region& inner : instruction.regions) find_in(inner);
    }
  }

  void gather_from(const ir::Instruction& holder, std::vector<Candidate>& candidates) const {
    std::set<ir::Value> inner_values;
    const auto is_inner = [&](const Subscript& subscript) { return inner_values.contains(subscript.base); };
    walk_branches(holder, [&](const ir::Instruction& each) {
      inner_values.insert(each.results.begin(), each.results.end());
      if (!left_.contains(&each) || std::ranges::any_of(loop_.of(each).subscripts, is_inner)) return;
      const MemoryAccess& access = loop_.of(each);
      auto window = candidates.begin();
      while (window != candidates.end() && !try_to_join(*window, access, loop_.signature())) ++window;
      if (window == candidates.end())
        window = candidates.insert(window, {{{&access}, offset_from({}, access), offset_from({}, access)}, &holder});
      window->last = &holder;
      window->has_branches |= holder.op == Op::if_;
    });
  }

  /// Many additions to one grid in one iteration are nearly always neighbours, whatever the form of their indices.
  void merge_lone_cells(std::vector<Candidate>& candidates) const {
    constexpr int fewest_cells = 8;
    constexpr int loose_span = 3;
    const auto is_lone = [&](const Candidate& each) {
      const ResourceType& type = loop_.signature()[each.members[0]->resource()];
      return each.low == each.high && !each.has_branches && type.is_in_tree() && type.axes > 1;
    };
    const auto model = std::ranges::find_if(candidates, is_lone);
    if (model == candidates.end()) return;
    const auto joins = [&, first = model->members[0]](const Candidate& each) {
      return is_lone(each) && can_share_tiles(*first, *each.members[0], loop_.signature());
    };
    if (std::ranges::count_if(candidates, joins) < fewest_cells) return;
    Candidate loose{{.members = {}, .low = {}, .high = {}, .last = model->last, .is_loose = true}};
    std::fill_n(loose.high.begin(), model->members[0]->subscripts.size(), loose_span);
    for (const Candidate& each : candidates) {
      if (!joins(each)) continue;
      loose.members.insert(loose.members.end(), each.members.begin(), each.members.end());
      loose.last = std::max(loose.last, each.last);
    }
    std::erase_if(candidates, joins);
    candidates.push_back(std::move(loose));
  }

  const LoopAccesses& loop_;
  AccessSet left_;
  bool is_deferred_;
  bool are_few_;
};

}  // namespace

Cell Window::offset_of(const MemoryAccess& member) const { return is_loose ? Cell{} : offset_from(low, member); }

std::vector<Window> find_windows(const LoopAccesses& loop, AccessSet accesses, Timing timing) {
  return WindowFinder(loop, std::move(accesses), timing).windows;
}

std::string_view why_no_tiles(const ResourceType& resource) {
  constexpr int most_bytes = 256;
  if (resource.element.components == 0 || resource.axes == 0) return "it has no cells for a private tile";
  if (resource.element.components * size_of(resource.element.scalar) > most_bytes)
    return "its elements are too large for a private tile";
  if (resource.is_in_tree() && (resource.node == 0 || resource.lengths >= 0))
    return "lists and fields of the root have no private tiles";
  return {};
}

TilePlan plan_for(const Window& window, const Signature& signature) {
  const MemoryAccess& first = *window.members.front();
  const ResourceType& type = signature[first.resource()];
  TilePlan plan{first.writes() ? TilePlan::Use::sums : TilePlan::Use::copies, type.axes, type.element.scalar};
  std::set<int> resources;
  for (const MemoryAccess* member : window.members) resources.insert(member->resource());
  for (const int resource : resources) {
    for (int component = 0; component < signature[resource].element.components; ++component)
      plan.components.push_back({resource, component});
  }
  plan.is_passive = first.writes() && type.is_in_tree() && first.instruction->attributes.passive;
  plan.has_marks = first.writes() && type.is_in_tree() && !plan.is_passive && !is_float(type.element.scalar);
  for (int axis = 0; axis < type.axes; ++axis) plan.span[axis] = window.high[axis] - window.low[axis];
  plan.windows = 1;
  plan.is_rare = first.instruction->attributes.is_rare;
  if (first.writes()) plan.combiner = first.instruction->attributes.combiner;
  return plan;
}

int share_plan(Strategy& strategy, const TilePlan& plan) {
  const auto is_alike = [&](const TilePlan& known) {
    return known.use == plan.use && known.components == plan.components && known.is_passive == plan.is_passive;
  };
  const auto known = std::ranges::find_if(strategy.tiles, is_alike);
  const auto position = static_cast<int>(known - strategy.tiles.begin());
  if (known == strategy.tiles.end()) {
    strategy.tiles.push_back(plan);
  } else {
    ++known->windows;
    known->is_rare &= plan.is_rare;
    for (int axis = 0; axis < max_axes; ++axis) known->span[axis] = std::max(known->span[axis], plan.span[axis]);
  }
  return position;
}

void add_window(Strategy& strategy, Window window, AccessMethod method) {
  const auto is_uniform = [&](ir::Value coordinate) {
    return strategy.motion->of(coordinate) && !strategy.motion->of(coordinate)->follows_row;
  };
  window.is_uniform =
      strategy.motion && !window.is_loose && std::ranges::all_of(window.members[0]->index(), is_uniform);
  for (const MemoryAccess* member : window.members) {
    AccessStrategy& choice = strategy.accesses.at(member->instruction);
    choice.method = method;
    choice.reason = {};
    choice.window = static_cast<int>(strategy.windows.size());
  }
  strategy.windows.push_back(std::move(window));
}

}  // namespace lacuna::detail::passes
