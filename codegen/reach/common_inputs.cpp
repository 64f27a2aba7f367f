#include "codegen/reach/common_inputs.hpp"

#include <deque>
#include <map>
#include <ranges>

#include "codegen/passes/dead_code.hpp"

namespace lacuna::detail::reach {
namespace {

using namespace ir;

bool reads_memory(const Instruction& each) { return each.op == Op::load || each.op == Op::is_active; }

/// A rank may well print its own number.
void remove_prints(Region& region) {
  std::erase_if(region.body, [](const Instruction& each) { return each.op == Op::print; });
  for (Instruction& each : region.body) std::ranges::for_each(each.regions, remove_prints);
}

/// It ends at the results of other parallel loops, which are known only as the kernel runs.
std::deque<const Instruction*> slice_for(int tree, const Function& kernel, const Signature& signature) {
  std::set<Value> used;
  std::set<int> read;
  const auto is_used = [&](Value value) { return used.contains(value); };
  const auto is_needed_write = [&](const Instruction& each) {
    if (!is_access(each.op) || reads_memory(each)) return false;
    return signature[each.attributes.resource].tree == tree || read.contains(each.attributes.resource);
  };
  std::deque<const Instruction*> slice;
  for (const Instruction& each : std::views::reverse(kernel.body.body)) {
    const bool is_needed = is_parallel_loop(each.op)
                               ? each.op == Op::for_each && signature[each.attributes.resource].tree == tree
                               : std::ranges::any_of(each.results, is_used) || any_instruction(each, is_needed_write);
    if (!is_needed) continue;
    slice.push_front(&each);
    for (const Value value : free_values(each)) used.insert(value);
    walk(each, [&](const Instruction& inner) {
      if (reads_memory(inner)) read.insert(inner.attributes.resource);
    });
  }
  return slice;
}

CommonInputs inputs_of(const std::deque<const Instruction*>& slice, const Function& kernel) {
  CommonInputs inputs;
  std::map<int, std::int64_t> values;
  std::map<int, std::int64_t> resources;
  const auto add_renumbered = [&](std::map<int, std::int64_t>& numbers, int old) {
    inputs.code.push_back(numbers.try_emplace(old, std::ssize(numbers)).first->second);
  };
  const auto add = [&](const Instruction& each) {
    const Attributes& attributes = each.attributes;
    if (each.op == Op::parameter)
      inputs.numbers.push_back({static_cast<int>(attributes.immediate), kernel.type(each.result())});
    if (each.op == Op::extent) inputs.measured.insert(attributes.resource);
    if (reads_memory(each)) inputs.read.insert(attributes.resource);

    inputs.code.insert(inputs.code.end(), {static_cast<int>(each.op), static_cast<int>(attributes.combiner),
                                           each.op == Op::constant ? attributes.immediate : attributes.component});
    if (is_access(each.op)) add_renumbered(resources, attributes.resource);
    for (const Value value : joined(each.operands, each.results)) add_renumbered(values, value.id);
  };
  for (const Instruction* outer : slice) walk(*outer, add);
  return inputs;
}

}  // namespace

std::vector<CommonInputs> find_common_inputs(Function kernel, const Signature& signature) {
  remove_prints(kernel.body);
  passes::remove_dead_code(kernel);
  std::vector<CommonInputs> inputs;
  inputs.reserve(signature.trees.size());
  for (int tree = 0; tree < std::ssize(signature.trees); ++tree)
    inputs.push_back(inputs_of(slice_for(tree, kernel, signature), kernel));
  return inputs;
}

}  // namespace lacuna::detail::reach
