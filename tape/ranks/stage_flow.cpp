#include "tape/ranks/stage_flow.hpp"

#include "codegen/ir/kernel_ir.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

RankFlow rank_flow_of(const CompiledKernel& stage, const Arguments& arguments) {
  const Resources& resources = arguments.resources();
  const auto is_divided = [&](int resource) {
    return resources[resource].is_in_tree() && resources.tree(resource).distribution() != nullptr;
  };
  const ir::Region& body = stage.ir->function.body;
  const auto uses_distributed = [&](const ir::Instruction& each) {
    return (ir::is_access(each.op) || each.op == Op::for_each) && is_divided(each.attributes.resource);
  };
  if (std::ranges::none_of(resources.trees, &TreeStorage::distribution) || !any_instruction(body, uses_distributed))
    return RankFlow::local;
  const auto loop = std::ranges::find_if(body.body, ir::is_parallel_loop, &ir::Instruction::op);
  const bool is_common = loop == body.body.end() || (loop->op == Op::for_each && is_divided(loop->attributes.resource));
  if (is_common) return RankFlow::common;
  // The adjoint of such a read is serial code, which all ranks must run alike, but it would add each one's own part.
  const auto reads_distributed_floats = [&](const ir::Instruction& each) {
    const int resource = each.attributes.resource;
    return each.op == Op::load && is_divided(resource) && resources.field(resource).gradient >= 0;
  };
  for (const ir::Instruction& before : std::span(body.body.begin(), loop)) {
    if (any_instruction(before, reads_distributed_floats))
      fail("{} reads a distributed field just before a range loop, which has no gradient; read it in the loop",
           arguments.describe());
  }
  return RankFlow::divided;
}

std::set<int> written_by_serial_code(const CompiledKernel& stage) {
  const std::vector<ir::Instruction>& body = stage.ir->function.body.body;
  const auto loop = std::ranges::find_if(body, ir::is_parallel_loop, &ir::Instruction::op);
  std::set<ir::Value> numbers;
  const auto is_number = [&](ir::Value value) { return numbers.contains(value); };
  const auto writes = [](const ir::Instruction& each) {
    return ir::is_access(each.op) && each.op != Op::load && each.op != Op::is_active;
  };
  std::set<int> merged;
  for (const ir::Instruction& rest : std::span(loop, body.end())) {
    ir::walk(rest, [&](const ir::Instruction& each) {
      if (writes(each)) merged.insert(each.attributes.resource);
    });
  }
  std::set<int> written;
  for (const ir::Instruction& before : std::span(body.begin(), loop)) {
    ir::walk(before, [&](const ir::Instruction& each) {
      const bool has_only_numbers = std::ranges::all_of(each.operands, is_number);
      if (has_only_numbers && !ir::is_access(each.op) && each.regions.empty())
        numbers.insert(each.results.begin(), each.results.end());
      if (writes(each) && !(has_only_numbers && merged.contains(each.attributes.resource)))
        written.insert(each.attributes.resource);
    });
  }
  return written;
}

std::map<int, Lookup> find_lookups(const CompiledKernel& stage) {
  const auto loop = std::ranges::find_if(stage.ir->function.body.body, ir::is_parallel_loop, &ir::Instruction::op);
  if (loop == stage.ir->function.body.body.end()) return {};
  std::map<ir::Value, Lookup> origins;
  std::map<int, Lookup> lookups;
  ir::walk(*loop, [&](const ir::Instruction& each) {
    Lookup origin = &each == &*loop ? Lookup::in_turn : Lookup::fixed;
    for (const ir::Value operand : each.operands) origin = std::max(origin, origins[operand]);
    if (each.op == Op::load) {
      Lookup& known = lookups[each.attributes.resource];
      known = std::max(known, origin);
      origin = std::min(origin, Lookup::by_data);
    }
    for (const ir::Region& region : each.regions) {
      for (const ir::Value argument : region.arguments) origins[argument] = origin;
    }
    // A branch or an inner loop may yield anything.
    for (const ir::Value result : each.results) origins[result] = each.regions.empty() ? origin : Lookup::in_turn;
  });
  return lookups;
}

}  // namespace lacuna::detail
