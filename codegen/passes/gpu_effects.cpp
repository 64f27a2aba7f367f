#include "codegen/passes/gpu_effects.hpp"

#include <set>

#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;
using Use = GpuEffects::Use;
using Removals = GpuEffects::Removals;

void count(std::vector<Use>& uses, int resource, std::int64_t times) {
  auto use = std::ranges::find(uses, resource, &Use::resource);
  if (use == uses.end()) use = uses.insert(use, {resource, 0});
  use->times = std::min(use->times + times, Use::unbounded);
}

/// Whether activating a cell of the node can do more than set a bit of a childless node.
bool has_containers_to_activate(const Structure& structure, int node) {
  for (; node > 0; node = structure.nodes[node].parent) {
    if (structure.nodes[node].kind != NodeKind::dense && !structure.nodes[node].children.empty()) return true;
  }
  return false;
}

class Survey {
 public:
  Survey(const LoopAccesses* accesses, const Resources& resources) : accesses_(accesses), resources_(resources) {}

  void visit(std::span<const Instruction> code, std::int64_t times) {
    for (const Instruction& instruction : code) {
      const bool repeats = instruction.op == Op::for_ || instruction.op == Op::while_;
      for (const Region& region : instruction.regions) visit(region.body, repeats ? Use::unbounded : times);
      note(instruction, times);
    }
  }

  GpuEffects finish() {
    effects_.is_repeatable &= !sees_own_writes();
    const bool in_order = !removals_commute();
    for (const auto& [kind, times] : removals_) {
      count(effects_.entries, in_order ? Request::log : Removals::log(position_in(effects_.removals, kind)), times);
    }
    return std::move(effects_);
  }

 private:
  void note(const Instruction& instruction, std::int64_t times) {
    const int resource = instruction.attributes.resource;
    switch (instruction.op) {
      case Op::while_: effects_.has_while_loop = true; return;
      case Op::load:
        if (!instruction.attributes.is_idempotent) read_.insert(resource);
        return;
      case Op::is_active: tested_trees_.insert(resources_[resource].tree); return;
      case Op::append: return count(effects_.entries, resource, times);
      case Op::print:
        return count(effects_.entries, Request::log, times * std::max<std::int64_t>(instruction.operands.size(), 1));
      case Op::deactivate:
        position_in(effects_.changed_trees, resources_[resource].tree);
        return removals_.push_back({{resource, static_cast<Removal>(instruction.attributes.immediate)}, times});
      case Op::store:
      case Op::atomic:
      case Op::fetch:
      case Op::claim: return note_write(instruction, times);
      default: return;
    }
  }

  void note_write(const Instruction& write, std::int64_t times) {
    const int index = write.attributes.resource;
    const Resource& resource = resources_[index];
    const Op combiner = write.attributes.combiner;
    const bool is_idempotent = combiner == Op::min || combiner == Op::max || combiner == Op::bit_and ||
                               combiner == Op::bit_or || combiner == Op::select;
    effects_.is_repeatable &= write.op == Op::store || write.attributes.is_idempotent ||
                              resource.element.components == 0 || (write.op == Op::atomic && is_idempotent);
    written_.insert(index);
    if (!resource.is_in_tree()) return;
    position_in(effects_.changed_trees, resource.tree);
    if (accesses_ != nullptr ? !accesses_->may_activate(accesses_->of(write)) : write.attributes.passive) return;
    activated_trees_.insert(resource.tree);
    if (has_containers_to_activate(resources_.structure(index), resource.node))
      count(effects_.activations, index, times);
  }

  [[nodiscard]] bool sees_own_writes() const {
    return std::ranges::any_of(read_, [&](int resource) { return written_.contains(resource); }) ||
           std::ranges::any_of(tested_trees_, [&](int tree) { return activated_trees_.contains(tree); });
  }

  /// Making a cell interior can undo, or be undone by, any other kind of removal in its tree.
  [[nodiscard]] bool removals_commute() const {
    for (const auto& [a, times] : removals_) {
      const auto conflicts = [&, a = a](const auto& other) {
        return other.first != a && resources_[other.first.resource].tree == resources_[a.resource].tree;
      };
      if (a.removal == Removal::to_interior && std::ranges::any_of(removals_, conflicts)) return false;
    }
    return true;
  }

  const LoopAccesses* accesses_;
  const Resources& resources_;
  GpuEffects effects_;
  std::set<int> read_;
  std::set<int> written_;
  std::set<int> tested_trees_;
  std::set<int> activated_trees_;
  std::vector<std::pair<Removals, std::int64_t>> removals_;
};

}  // namespace

GpuEffects find_gpu_effects(std::span<const Instruction> code, const LoopAccesses* accesses,
                            const Resources& resources) {
  Survey survey(accesses, resources);
  survey.visit(code, 1);
  return survey.finish();
}

}  // namespace lacuna::detail::passes
