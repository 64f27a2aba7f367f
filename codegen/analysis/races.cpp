#include "codegen/analysis/races.hpp"

#include "codegen/analysis/conditions.hpp"
#include "codegen/analysis/contests.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::passes {
namespace {

bool is_anchored(const MemoryAccess& access) {
  return access.is_invariant() ||
         std::ranges::any_of(access.subscripts, [](const Subscript& subscript) { return subscript.loop_axis >= 0; });
}

/// Whether the write can activate, in another iteration, the cell that is asked about.
bool changes_answer(const LoopAccesses& loop, const MemoryAccess& write, const MemoryAccess& question) {
  const ResourceType& written = loop.signature()[write.resource()];
  const ResourceType& asked = loop.signature()[question.resource()];
  if (written.tree != asked.tree || loop.is_to_own_cell(write)) return false;
  const Structure& structure = loop.signature().structure(question.resource());
  const int decider = structure.decider_of(asked.node);
  const bool same_cells = written.node == asked.node && structure.owner_of(asked.node) == decider;
  return decider != 0 && structure.contains(decider, written.node) && !(same_cells && loop.are_pinned(write, question));
}

bool is_unconditional(const LoopAccesses& loop, const MemoryAccess& access) {
  const auto is_the_access = [&](const ir::Instruction& each) { return &each == access.instruction; };
  return std::ranges::any_of(loop.loop().regions[0].body, is_the_access);
}

/// Whether the loop visits every element of the data, and the access is to the one being visited.
bool reaches_every_element(const LoopAccesses& loop, const MemoryAccess& access) {
  if (loop.loop().op == Op::for_each) return loop.is_to_own_cell(access);
  if (loop.offset_in_box(access) != Cell{}) return false;
  const ir::Values& bounds = loop.loop().operands;
  const int axes = static_cast<int>(access.subscripts.size());
  for (int axis = 0; axis < axes; ++axis) {
    const ir::Instruction* const end = loop.indices().definition(bounds[axes + axis]);
    const bool ends_at_extent = end != nullptr && end->op == Op::extent && end->attributes.immediate == axis &&
                                end->attributes.resource == access.resource();
    if (loop.indices().form_of(bounds[axis]) != 0 || !ends_at_extent) return false;
  }
  return true;
}

bool is_certain(const LoopAccesses& loop, const Conflict& conflict) {
  const auto& [write, other] = conflict;
  if (!is_unconditional(loop, *write) || !is_unconditional(loop, *other)) return false;
  return reaches_every_element(loop, *write) || loop.indices().meet_in_neighbors(write->index(), other->index());
}

/// Stores to one place, as in raising a flag, leave one of their values, which is all that they can mean. But storing
/// to both x[i] and x[i + 1] is a mistake.
bool are_overlapping_stores(const LoopAccesses& loop, const MemoryAccess& a, const MemoryAccess& b) {
  const auto is_plain_store = [](const MemoryAccess& access) {
    const auto is_plain = [](const Subscript& each) { return each.loop_axis >= 0 ? !each.shifted : !each.base; };
    return access.op() == Op::store && std::ranges::all_of(access.subscripts, is_plain);
  };
  return is_plain_store(a) && is_plain_store(b) && a.subscripts != b.subscripts &&
         !loop.meet_only_within_an_iteration(a, b);
}

[[noreturn]] void refuse(const LoopAccesses& loop, const Conflict& conflict, const Signature& signature) {
  fail(
      "{}: the loop writes {} where another iteration may {} it; use an atomic such as += or fetch_add, a second "
      "field or array, or a second loop, or pass {{.independent = true}} if no two iterations meet",
      signature.names->describe(loop.loop().location), signature.describe(conflict.write->resource()),
      conflict.other->writes() ? "also write" : "read");
}

/// Refuses overlapping stores. If a branch may keep two apart, it makes them exclusive instead, so that the check finds
/// out as the loop runs.
void guard_overlaps(ir::Instruction& instruction, const LoopAccesses& loop) {
  std::set<const ir::Instruction*> in_doubt;
  for (const MemoryAccess& write : loop.all()) {
    for (const MemoryAccess& other : loop.all()) {
      if (!write.writes() || !are_overlapping_stores(loop, write, other)) continue;
      if (is_unconditional(loop, write) && is_unconditional(loop, other))
        refuse(loop, {&write, &other}, loop.signature());
      in_doubt.insert(write.instruction);
    }
  }
  walk(instruction.regions[0],
       [&](ir::Instruction& each) { each.attributes.is_exclusive |= in_doubt.contains(&each); });
}

/// A depth test, `if_(fetch_min(depth[p], d) > d, ...)`, needs the store of its last winner to stay.
bool ranks_iterations(const ir::Instruction& loop) {
  return any_instruction(loop, [](const ir::Instruction& each) {
    return each.op == Op::fetch && (each.attributes.combiner == Op::min || each.attributes.combiner == Op::max);
  });
}

/// A deactivation happens late, so the statements after it would not see what they seem to.
void refuse_use_after_deactivation(const ir::Region& region, const Signature& signature) {
  std::vector<int> deactivated;
  const auto refuse_if_deactivated = [&](const ir::Instruction& access) {
    if (!ir::is_access(access.op) || access.op == Op::deactivate) return;
    const int used = access.attributes.resource;
    for (const int node : deactivated) {
      const Structure& structure = signature.structure(node);
      const bool is_below = signature[used].tree == signature[node].tree &&
                            structure.contains(structure.owner_of(signature[node].node), signature[used].node);
      if (!is_below && used != signature[node].lengths) continue;
      fail(
          "{}: {} is used after deactivate or clear_list, which take effect only when the outermost loop or branch "
          "ends; "
          "use it before them, or in a second loop",
          signature.names->describe(access.location), signature.describe(used));
    }
  };
  for (const ir::Instruction& instruction : region.body) {
    refuse_if_deactivated(instruction);
    for (const ir::Region& inner : instruction.regions) {
      walk(inner, refuse_if_deactivated);
      refuse_use_after_deactivation(inner, signature);
    }
    if (instruction.op == Op::deactivate) deactivated.push_back(instruction.attributes.resource);
  }
}

}  // namespace

AccessKind kind_of(const ir::Instruction& access) {
  if (access.op != Op::atomic && access.op != Op::fetch) return {access.op, Op::add};
  const bool stores_component = access.op == Op::atomic && access.attributes.combiner == Op::select;
  return stores_component ? AccessKind{Op::store, Op::add} : AccessKind{Op::atomic, access.attributes.combiner};
}

std::vector<Conflict> find_conflicts(const LoopAccesses& loop) {
  const auto is_plain = [](const MemoryAccess& access) { return kind_of(*access.instruction).second != Op::equal; };
  const Conditions conditions(loop);
  std::vector<Conflict> conflicts;
  for (const MemoryAccess& write : loop.all()) {
    const int resource = write.resource();
    if (!write.writes() || loop.signature()[resource].element.components == 0 || !loop.every(resource, is_plain))
      continue;
    for (const MemoryAccess& other : loop.all()) {
      const bool commute =
          kind_of(*write.instruction) == kind_of(*other.instruction) && !write.instruction->attributes.is_exclusive;
      if (other.resource() != resource || other.op() == Op::is_active || commute) continue;
      if (!loop.meet_only_within_an_iteration(write, other) && !conditions.keep_apart(write, other))
        conflicts.push_back({&write, &other});
    }
  }
  return conflicts;
}

std::vector<Conflict> find_activity_conflicts(const LoopAccesses& loop) {
  const Conditions conditions(loop);
  std::vector<Conflict> conflicts;
  for (const MemoryAccess& question : loop.all()) {
    if (question.op() != Op::is_active) continue;
    for (const MemoryAccess& write : loop.all()) {
      if (write.writes() && changes_answer(loop, write, question) && !conditions.finds_cell_active(write))
        conflicts.push_back({&write, &question});
    }
  }
  return conflicts;
}

void classify_races(ir::Function& kernel, const Signature& signature) {
  for (ir::Instruction& loop : kernel.body.body) {
    for (const ir::Region& region : loop.regions) refuse_use_after_deactivation(region, signature);
    if (!ir::is_parallel_loop(loop.op) || loop.attributes.independent) continue;
    const LoopAccesses accesses(kernel, loop, signature);
    guard_overlaps(loop, accesses);
    for (const Conflict& conflict : find_activity_conflicts(accesses)) {
      if (is_anchored(*conflict.write) || is_anchored(*conflict.other)) refuse(accesses, conflict, signature);
      loop.attributes.is_checked = true;
    }
    if (ranks_iterations(loop) && has_rival_stores(accesses)) {
      loop.attributes.in_order = true;
    } else if (!find_contests(accesses).empty()) {
      loop.attributes.is_checked = true;
    }
    for (const Conflict& conflict : find_conflicts(accesses)) {
      if (is_certain(accesses, conflict)) refuse(accesses, conflict, signature);
      loop.attributes.is_checked = true;
    }
  }
}

}  // namespace lacuna::detail::passes
