#include "codegen/passes/list_lengths.hpp"

#include "codegen/analysis/accesses.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class LengthTracker : public Rewriter {
 public:
  LengthTracker(const Function& kernel, const Signature& signature)
      : Rewriter(kernel), signature_(signature), defined_by_(definitions(kernel)) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) accesses_.emplace(source_, instruction, signature_);
    Values results = copy(instruction);
    if (is_parallel_loop(instruction.op)) accesses_.reset();
    if (may_lengthen(instruction)) lengthen(instruction);
    return results;
  }

  [[nodiscard]] bool may_lengthen(const Instruction& write) const {
    if (!is_write(write.op) || write.op == Op::claim) return false;
    const ResourceType& list = signature_[write.attributes.resource];
    if (list.lengths < 0 || (accesses_ && accesses_->is_to_own_cell(accesses_->of(write)))) return false;
    const Instruction* claim = claim_behind(write.operands[list.axes - 1]);
    return claim == nullptr || claim->attributes.resource != list.lengths ||
           !std::equal(claim->operands.begin(), claim->operands.end() - 1, write.operands.begin());
  }

  /// On a node with no bounds, a claim is the second side of a branch whose first gives a position outside the list.
  [[nodiscard]] const Instruction* claim_behind(Value position) const {
    const Instruction* source = defined_by_[position.id];
    if (source != nullptr && source->op == Op::if_ && source->results.size() == 1) {
      const Instruction* skipped = defined_by_[source->regions[0].yields[0].id];
      source = defined_by_[source->regions[1].yields[0].id];
      if (source == nullptr || source->op != Op::claim || skipped == nullptr || skipped->op != Op::constant)
        return nullptr;
      return skipped->attributes.immediate >= signature_.capacity(source->attributes.resource) ? source : nullptr;
    }
    return source != nullptr && source->op == Op::claim ? source : nullptr;
  }

  void lengthen(const Instruction& write) {
    const ResourceType& list = signature_[write.attributes.resource];
    Values operands = mapped(std::span(write.operands).first(list.axes));
    const Expression position(builder_, std::exchange(operands.back(), builder_.constant(Type::i32, 0)));
    builder_.when(position.below(signature_.capacity(list.lengths)), [&] {
      operands.push_back(position + 1);
      builder_.add({Op::atomic, operands, {.resource = list.lengths, .combiner = Op::max}});
    });
  }

  const Signature& signature_;
  std::vector<const Instruction*> defined_by_;
  std::optional<LoopAccesses> accesses_;
};

}  // namespace

Function track_list_lengths(const Function& kernel, const Signature& signature) {
  return LengthTracker(kernel, signature).run();
}

}  // namespace lacuna::detail::passes
