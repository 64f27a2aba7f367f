#include "codegen/autodiff/stencils.hpp"

#include "codegen/analysis/accesses.hpp"
#include "codegen/autodiff/hazards.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;
using passes::LoopAccesses;
using passes::MemoryAccess;

/// Gather form copies the loop's body for each offset. Beyond these limits, it would cost more than it saves.
constexpr int farthest_offset = 16;
constexpr std::int64_t most_copied_instructions = 100'000;
constexpr std::int64_t longest_repeated_body = 48;

class Hoister : public Rewriter {
 public:
  Hoister(const Function& kernel, const Bindings& bindings) : Rewriter(kernel), bindings_(bindings) {}

 private:
  using Stencil = std::set<Cell>;

  [[nodiscard]] std::optional<Cell> offset_of(const MemoryAccess& access) const {
    const std::optional<Cell> offset =
        accesses_->stencil_offset(access) ? accesses_->stencil_offset(access) : accesses_->offset_in_box(access);
    const auto is_near = [](int step) { return step >= -farthest_offset && step <= farthest_offset; };
    return offset && std::ranges::all_of(*offset, is_near) ? offset : std::nullopt;
  }

  [[nodiscard]] std::map<int, Stencil> find_stencils(const Instruction& loop) const {
    std::map<int, Stencil> stencils;
    Stencil all;
    for (const MemoryAccess& access : accesses_->all()) {
      const int resource = access.resource();
      const auto is_load = [](const MemoryAccess& each) { return each.op() == Op::load; };
      if (!bindings_.has_gradient(resource) || !offset_of(access) || !accesses_->every(resource, is_load)) continue;
      stencils[resource].insert(*offset_of(access));
      all.insert(*offset_of(access));
    }
    std::int64_t instructions = 0;
    walk(loop, [&](const Instruction&) { ++instructions; });
    const Hazards hazards = find_hazards(loop.regions[0], bindings_.signature());
    const bool can_gather =
        hazards.rereads.empty() && !hazards.overwrites && instructions * std::ssize(all) <= most_copied_instructions;
    // In a loop over a box, the adjoint of a single load already shares its element with no other iteration. It joins
    // a gather only if repeating the body costs less than another pass over memory.
    const bool gathers =
        can_gather && std::ranges::any_of(stencils, [](const auto& each) { return each.second.size() > 1; });
    std::erase_if(stencils, [&](const auto& each) {
      const auto& [resource, stencil] = each;
      const bool is_own_cell = stencil == Stencil{Cell{}};
      if (loop.op != Op::parallel_for) return !can_gather && !is_own_cell;
      if (stencil.size() > 1) return !can_gather;
      return !is_own_cell || !bindings_.signature()[resource].is_array() ||
             (gathers && instructions > longest_repeated_body);
    });
    return stencils;
  }

  /// A load beside a stencil, under a branch, usually stands in for that stencil where it would cross a border.
  [[nodiscard]] bool is_for_border(const Instruction& load) const {
    const auto is_branch_around = [&](const Instruction& outer) {
      return outer.op == Op::if_ && any_instruction(outer, [&](const Instruction& each) { return &each == &load; });
    };
    return hoisted_.at(load.attributes.resource).size() > 1 &&
           std::ranges::any_of(accesses_->loop().regions[0].body, is_branch_around);
  }

  Values rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::load && hoisted_.contains(instruction.attributes.resource)) {
      const std::optional<Cell> offset = offset_of(accesses_->of(instruction));
      if (offset) return hoisted_[instruction.attributes.resource].at(*offset);
      if (is_for_border(instruction)) {
        Attributes rare = instruction.attributes;
        rare.is_rare = true;
        return builder_.add({Op::load, mapped(instruction.operands), rare}, source_.types_of(instruction.results));
      }
    }
    if (!is_parallel_loop(instruction.op) || instruction.attributes.passive) return copy(instruction);
    accesses_.emplace(source_, instruction, bindings_.signature());
    Values results = copy(instruction, [&](const Region& body, const Values& coordinates) {
      for (const auto& [resource, stencil] : find_stencils(instruction)) {
        for (const Cell& offset : stencil) hoisted_[resource][offset] = load(resource, coordinates, offset);
      }
      return inline_region(body, coordinates);
    });
    hoisted_.clear();
    return results;
  }

  Values load(int resource, Values coordinates, const Cell& offset) {
    for (std::size_t axis = 0; axis < coordinates.size(); ++axis)
      coordinates[axis] = Expression(builder_, coordinates[axis]) + offset[axis];
    const ElementType element = bindings_.signature()[resource].element;
    const Attributes attributes{.resource = resource, .passive = true, .offsets = {offset.begin(), offset.end()}};
    return builder_.add({Op::load, coordinates, attributes}, std::vector(element.components, to_type(element.scalar)));
  }

  const Bindings& bindings_;
  std::optional<LoopAccesses> accesses_;
  std::map<int, std::map<Cell, Values>> hoisted_;
};

}  // namespace

Function hoist_stencils(const Function& kernel, const Bindings& bindings) { return Hoister(kernel, bindings).run(); }

std::optional<Cell> stencil_offset(const Instruction& instruction) {
  if (instruction.op != Op::load || instruction.attributes.offsets.empty()) return std::nullopt;
  Cell offset{};
  std::ranges::copy(instruction.attributes.offsets, offset.begin());
  return offset;
}

}  // namespace lacuna::detail::autodiff
