// Finds out whether the axes of a `parallel_for` may be merged into one long row. They may if the loop covers an array,
// and uses its coordinates only to reach that very element of some arrays:
//
//     for_each(a, [&](Index<2> p) { a[p] += table[b[p]]; });     // a and b are merged; table is not
//
// The code stays the same. If the arrays turn out to have one shape, the launch says that it is 1 x N.
#include <set>

#include "codegen/lower/strategy.hpp"

namespace lacuna::detail::passes {

void choose_merged_axes(Strategy& strategy, const LoopAccesses& loop) {
  const ir::Region& body = loop.loop().regions[0];
  const std::size_t axes = body.arguments.size();
  if (axes < 2) return;
  const std::vector<const ir::Instruction*> defined_by = ir::definitions(loop.function());
  const auto is_made_by = [&](ir::Value value, Op op) {
    return defined_by[value.id] != nullptr && defined_by[value.id]->op == op;
  };

  std::set<int> arrays;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const ir::Value begin = loop.loop().operands[axis];
    const ir::Value end = loop.loop().operands[axes + axis];
    if (!is_made_by(begin, Op::constant) || defined_by[begin.id]->attributes.immediate != 0) return;
    if (!is_made_by(end, Op::extent) || std::cmp_not_equal(defined_by[end.id]->attributes.immediate, axis)) return;
    arrays.insert(defined_by[end.id]->attributes.resource);
  }
  const auto is_to_own_element = [&](const MemoryAccess& access) {
    return (access.op() == Op::load || access.op() == Op::store) && std::ranges::equal(access.index(), body.arguments);
  };
  std::set<const ir::Instruction*> own_accesses;
  for (const MemoryAccess& access : loop.all()) {
    if (!is_to_own_element(access)) continue;
    arrays.insert(access.resource());
    own_accesses.insert(access.instruction);
  }
  const auto may_merge = [&](int array) {
    const ResourceType& type = loop.signature()[array];
    return type.is_array() && type.stride >= 0 && std::cmp_equal(type.axes, axes) &&
           loop.every(array, is_to_own_element);
  };
  const auto shows_shape = [&](ir::Value value) {
    return std::ranges::count(body.arguments, value) > 0 || is_made_by(value, Op::extent);
  };
  const auto sees_shape = [&](const ir::Instruction& each) {
    const auto yields_shape = [&](const ir::Region& region) { return std::ranges::any_of(region.yields, shows_shape); };
    const auto operands = std::span(each.operands).subspan(own_accesses.contains(&each) ? axes : 0);
    return std::ranges::any_of(operands, shows_shape) || std::ranges::any_of(each.regions, yields_shape);
  };
  if (std::ranges::all_of(arrays, may_merge) && !ir::any_instruction(body, sees_shape))
    strategy.merged_arrays.assign(arrays.begin(), arrays.end());
}

}  // namespace lacuna::detail::passes
