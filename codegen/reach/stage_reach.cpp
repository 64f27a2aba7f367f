#include "codegen/reach/stage_reach.hpp"

#include "codegen/analysis/races.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/passes/rules.hpp"
#include "codegen/passes/tidy.hpp"
#include "codegen/passes/unroll.hpp"

namespace lacuna::detail::reach {

using namespace ir;

namespace {

Expression floor_quotient(Expression value, int divisor) {
  if (std::has_single_bit(static_cast<unsigned>(divisor))) return value >> lowest_bit(static_cast<unsigned>(divisor));
  const Expression sign = value >> 31;
  return ((value ^ Value(sign)) / divisor) ^ Value(sign);
}

/// The constant `index - coordinate`, if it is one.
std::optional<int> step_between(Value coordinate, Value index, std::span<const Instruction* const> definitions) {
  if (index == coordinate) return 0;
  const Instruction* sum = definitions[index.id];
  if (sum == nullptr || sum->op != Op::add || sum->operands[0] != coordinate) return std::nullopt;
  const Instruction* step = definitions[sum->operands[1].id];
  if (step == nullptr || step->op != Op::constant) return std::nullopt;
  return static_cast<int>(step->attributes.immediate);
}

/// A store to one component may have become a load of the element, and a store that puts the other components back.
/// Gives both instructions of each such pair.
std::set<const Instruction*> find_component_stores(const Function& stage) {
  std::map<Value, int> uses;
  walk(stage.body, [&](const Instruction& each) {
    for (const Value operand : each.operands) ++uses[operand];
    for (const Region& region : each.regions) {
      for (const Value yield : region.yields) ++uses[yield];
    }
  });
  const std::vector<const Instruction*> defined_by = definitions(stage);
  std::set<const Instruction*> pairs;
  walk(stage.body, [&](const Instruction& store) {
    if (store.op != Op::store) return;
    const auto is_put_back = [&](const Instruction* load) {
      if (load == nullptr || load->op != Op::load || load->attributes.resource != store.attributes.resource)
        return false;
      if (!std::ranges::equal(load->operands, std::span(store.operands).first(load->operands.size()))) return false;
      for (std::size_t next = load->operands.size(); const Value component : load->results) {
        if (uses[component] != (store.operands[next++] == component ? 1 : 0)) return false;
      }
      return true;
    };
    for (const Value operand : store.operands) {
      if (is_put_back(defined_by[operand.id])) pairs.insert({&store, defined_by[operand.id]});
    }
  });
  return pairs;
}

void find_suspects(const Function& stage, const Instruction& loop, const Signature& signature, StageReach& reach) {
  reach.is_independent = loop.attributes.independent && !loop.attributes.is_checked;
  if (reach.is_independent) return;
  std::map<int, std::set<Use>> ways;
  for (const auto& [access, use] : find_uses(stage)) ways[access->attributes.resource].insert({use.op, use.combiner});
  for (const auto& [resource, uses] : ways) {
    if (uses.size() > 1) reach.used_variously.insert(resource);
  }
  if (!loop.attributes.is_checked) return;
  const passes::LoopAccesses accesses(stage, loop, signature);
  for (const passes::Conflict& conflict : passes::find_conflicts(accesses))
    reach.suspects.insert({conflict.write->resource()});
  for (const passes::Conflict& conflict : passes::find_activity_conflicts(accesses)) {
    if (!loop.attributes.independent) reach.suspects.insert({conflict.other->resource(), /*is_activity=*/true});
  }
}

}  // namespace

const Instruction* parallel_loop_of(const Function& stage) {
  const auto loop = std::ranges::find_if(stage.body.body, is_parallel_loop, &Instruction::op);
  return loop != stage.body.body.end() ? &*loop : nullptr;
}

std::map<const Instruction*, Use> find_uses(const Function& stage) {
  const std::set<const Instruction*> component_stores = find_component_stores(stage);
  std::map<const Instruction*, Use> uses;
  walk(*parallel_loop_of(stage), [&](const Instruction& each) {
    const bool is_write = each.op == Op::store || each.op == Op::atomic || each.op == Op::fetch;
    if (!is_write && (each.op != Op::load || component_stores.contains(&each))) return;
    const auto [op, combiner] = passes::kind_of(each);
    uses[&each] = {op, combiner, each.attributes.is_exclusive};
  });
  return uses;
}

Values block_of(Builder& builder, const NodeInfo& node, const Cell& block_cells, Values cell) {
  for (std::size_t axis = 0; axis < cell.size(); ++axis)
    cell[axis] = floor_quotient(Expression(builder, cell[axis]) - node.origin[axis], block_cells[axis]);
  return cell;
}

std::map<const Instruction*, Cell> find_stencil(const Function& stage, const Signature& signature) {
  std::map<const Instruction*, Cell> offsets;
  const Instruction* sweep = parallel_loop_of(stage);
  if (sweep == nullptr || sweep->op != Op::for_each) return offsets;
  const std::vector<const Instruction*> defined_by = definitions(stage);
  const Values& visited = sweep->regions[0].arguments;
  walk(*sweep, [&](const Instruction& access) {
    if (!is_access(access.op)) return;
    const ResourceType& resource = signature[access.attributes.resource];
    if (!resource.is_in_tree() || resource.axes != std::ssize(visited)) return;
    Cell offset{};
    for (int axis = 0; axis < resource.axes; ++axis) {
      const std::optional<int> step = step_between(visited[axis], access.operands[axis], defined_by);
      if (!step) return;
      offset[axis] = *step;
    }
    offsets[&access] = offset;
  });
  return offsets;
}

Function analyzed_form(const Function& stage, const Signature& signature) {
  return passes::tidy(passes::unroll_short_loops(passes::tidy(passes::remove_rules(stage), signature)), signature);
}

StageReach find_reach(const Function& stage, const Signature& signature) {
  StageReach reach;
  std::map<Value, Op> reductions;
  std::set<const Instruction*> in_loop;
  if (const Instruction* loop = parallel_loop_of(stage)) {
    reach.loop = loop->op == Op::for_each ? StageReach::Loop::sweep : StageReach::Loop::range;
    reach.swept = loop->attributes.resource;
    reach.location = loop->location;
    walk(*loop, [&](const Instruction& each) { in_loop.insert(&each); });
    for (std::size_t n = 0; n < loop->results.size(); ++n)
      reductions[loop->results[n]] = loop->attributes.reductions[n];
    find_suspects(stage, *loop, signature, reach);
  }
  const std::map<const Instruction*, Cell> stencil = find_stencil(stage, signature);
  const std::set<const Instruction*> component_stores = find_component_stores(stage);
  walk(stage.body, [&](const Instruction& each) {
    if (!is_access(each.op)) return;
    const bool is_of_component = component_stores.contains(&each);
    const bool stores_result = each.op == Op::store && reductions.contains(each.operands.back());
    const Op combiner = stores_result ? reductions.at(each.operands.back()) : each.attributes.combiner;
    reach.accesses.insert({.resource = each.attributes.resource,
                           .op = is_of_component ? Op::atomic : each.op,
                           .combiner = is_of_component ? Op::select : combiner,
                           .is_passive = each.attributes.passive,
                           .is_in_loop = in_loop.contains(&each),
                           .offset = stencil.contains(&each) ? std::optional(stencil.at(&each)) : std::nullopt,
                           .stores_result = stores_result});
  });
  return reach;
}

}  // namespace lacuna::detail::reach
