#include "codegen/reach/use_marks.hpp"

#include "codegen/analysis/races.hpp"
#include "codegen/autodiff/vocabulary.hpp"
#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/race_stamps.hpp"
#include "codegen/passes/tidy.hpp"

namespace lacuna::detail::reach {
namespace {

using namespace ir;

class UseMarker : public Rewriter {
 public:
  UseMarker(const Function& stage, const std::set<Suspect>& suspects, Bindings& bindings, std::vector<UseMarks>& marks)
      : Rewriter(stage), suspects_(suspects), bindings_(bindings), marks_(marks), uses_(find_uses(stage)) {
    const passes::LoopAccesses accesses(stage, *parallel_loop_of(stage), bindings.signature());
    for (const auto& [write, question] : passes::find_activity_conflicts(accesses)) {
      const Suspect activity{question->resource(), /*is_activity=*/true};
      if (!suspects.contains(activity) || write->instruction->attributes.passive) continue;
      asked_nodes_[write->instruction].insert(activity);
      asked_nodes_[question->instruction].insert(activity);
    }
  }

 private:
  Values rewrite(const Instruction& instruction) override {
    Values results = copy(instruction);
    if (!is_access(instruction.op)) return results;
    const Signature& signature = bindings_.signature();
    const Suspect element{instruction.attributes.resource};
    const Values index = mapped(autodiff::coordinates_of(instruction, signature));
    if (suspects_.contains(element) && uses_.contains(&instruction)) mark(element, uses_.at(&instruction), index);
    for (const Suspect& node : asked_nodes_[&instruction]) {
      const Values cell = passes::deciding_cell(builder_, signature, element.resource, index, node.resource);
      if (instruction.op == Op::is_active) {
        builder_.when(!Expression(builder_, results[0]), [&] { mark(node, {Op::is_active}, cell); });
      } else {
        mark(node, {Op::store}, cell);
      }
    }
    return results;
  }

  void mark(const Suspect& suspect, const Use& use, Values index) {
    auto known =
        std::ranges::find_if(marks_, [&](const UseMarks& each) { return each.suspect == suspect && each.use == use; });
    if (known == marks_.end())
      known = marks_.insert(known, {suspect, use, bindings_.shadow(suspect.resource, {ScalarType::u8}, 0)});
    if (index.empty()) index.push_back(builder_.constant(Type::i32, 0));
    const Values cell = passes::index_of_note(builder_, bindings_.signature()[known->field], std::move(index));
    builder_.add({Op::store, joined(cell, Values{builder_.constant(Type::u8, 1)}), {.resource = known->field}});
  }

  const std::set<Suspect>& suspects_;
  Bindings& bindings_;
  std::vector<UseMarks>& marks_;
  std::map<const Instruction*, Use> uses_;
  std::map<const Instruction*, std::set<Suspect>> asked_nodes_;  // for each question, and each write that bears on one
};

}  // namespace

Function mark_uses(const Function& stage, const std::set<Suspect>& suspects, Bindings& bindings,
                   std::vector<UseMarks>& marks) {
  return passes::tidy(UseMarker(stage, suspects, bindings, marks).run(), bindings.signature());
}

}  // namespace lacuna::detail::reach
