#include "codegen/analysis/accesses.hpp"

#include <set>

namespace lacuna::detail::passes {

using namespace ir;

namespace {

std::optional<Cell> offset_from_loop(const MemoryAccess& access) {
  Cell offset{};
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis) {
    if (access.subscripts[axis].loop_axis != axis || access.subscripts[axis].shifted) return std::nullopt;
    offset[axis] = access.subscripts[axis].offset;
  }
  return offset;
}

}  // namespace

bool MemoryAccess::is_invariant() const { return std::ranges::all_of(subscripts, &Subscript::invariant); }

bool MemoryAccess::is_disjoint_from(const MemoryAccess& other) const {
  return resource() != other.resource() ||
         !std::ranges::equal(subscripts, other.subscripts, [](const Subscript& a, const Subscript& b) {
           return !(a.invariant && a.base == b.base && a.offset != b.offset);
         });
}

bool MemoryAccess::commutes_with(const MemoryAccess& other) const {
  return (op() == Op::atomic || op() == Op::claim) && other.op() == op() &&
         instruction->attributes.combiner == other.instruction->attributes.combiner;
}

LoopAccesses::LoopAccesses(const Function& function, const Instruction& loop, const Signature& signature)
    : function_(function), loop_(loop), signature_(signature), indices_(function, loop) {
  const Region& body = loop.regions[0];
  const auto made_by = [&](Value value, Op op) {
    return indices_.definition(value) && indices_.definition(value)->op == op;
  };
  const auto constant = [&](Value value) { return static_cast<int>(indices_.definition(value)->attributes.immediate); };
  const auto subscript = [&](Value value) {
    if (made_by(value, Op::constant)) return Subscript{.offset = constant(value), .invariant = true};
    Subscript result{value};
    if (made_by(value, Op::add) && made_by(indices_.definition(value)->operands[1], Op::constant)) {
      result = {indices_.definition(value)->operands[0], constant(indices_.definition(value)->operands[1])};
    }
    Value coordinate = result.base;
    if (made_by(coordinate, Op::add) || made_by(coordinate, Op::subtract)) {
      const Values& terms = indices_.definition(coordinate)->operands;
      result.shifted = indices_.is_invariant(terms[0]) != indices_.is_invariant(terms[1]);
      if (result.shifted) coordinate = terms[indices_.is_invariant(terms[0]) ? 1 : 0];
    }
    const auto axis = std::ranges::find(body.arguments, coordinate);
    if (axis != body.arguments.end()) result.loop_axis = static_cast<int>(axis - body.arguments.begin());
    result.invariant = indices_.is_invariant(result.base);
    return result;
  };

  walk(body, [&](const Instruction& instruction) {
    deactivates_ |= instruction.op == Op::deactivate;
    if (!is_access(instruction.op) || instruction.op == Op::deactivate || instruction.op == Op::append) return;
    positions_[&instruction] = accesses_.size();
    MemoryAccess& access = accesses_.emplace_back(MemoryAccess{&instruction, {}});
    for (int axis = 0; axis < signature[access.resource()].axes; ++axis) {
      access.subscripts.push_back(subscript(instruction.operands[axis]));
    }
  });
}

bool LoopAccesses::meet_only_within_an_iteration(const MemoryAccess& a, const MemoryAccess& b) const {
  return a.is_disjoint_from(b) || are_pinned(a, b) || indices_.never_meet(a.index(), b.index());
}

bool LoopAccesses::are_pinned(const MemoryAccess& a, const MemoryAccess& b) const {
  std::set<int> pinned_axes;
  for (std::size_t axis = 0; axis < a.subscripts.size(); ++axis) {
    const Subscript& subscript = a.subscripts[axis];
    if (subscript.loop_axis >= 0 && subscript == b.subscripts[axis]) pinned_axes.insert(subscript.loop_axis);
  }
  return pinned_axes.size() == loop_.regions[0].arguments.size();
}

bool LoopAccesses::is_along_row(const MemoryAccess& access) const {
  return access.subscripts.back().loop_axis == std::ssize(loop_.regions[0].arguments) - 1 &&
         std::ranges::all_of(access.subscripts,
                             [](const Subscript& each) { return each.invariant || each.loop_axis >= 0; });
}

std::optional<Cell> LoopAccesses::stencil_offset(const MemoryAccess& access) const {
  if (loop_.op != Op::for_each) return std::nullopt;
  const int swept = loop_.attributes.resource;
  if (signature_[access.resource()].tree != signature_[swept].tree) return std::nullopt;
  if (signature_[access.resource()].node != signature_[swept].node) return std::nullopt;
  return offset_from_loop(access);
}

std::optional<Cell> LoopAccesses::offset_in_box(const MemoryAccess& access) const {
  const bool fits = loop_.op == Op::parallel_for && access.subscripts.size() == loop_.regions[0].arguments.size();
  return fits ? offset_from_loop(access) : std::nullopt;
}

}  // namespace lacuna::detail::passes
