#include "codegen/passes/hoist_loads.hpp"

#include "codegen/analysis/accesses.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class LoadHoister : public Rewriter {
 public:
  LoadHoister(const Function& kernel, const Signature& signature) : Rewriter(kernel), signature_(signature) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (builder_.depth() == 0) accesses_.reset();
    if (is_parallel_loop(instruction.op)) {
      accesses_.emplace(source_, instruction, signature_);
    } else if (accesses_ && is_loop(instruction.op)) {
      hoist_out_of(instruction);
    } else if (hoisted_.contains(&instruction)) {
      if (!instruction.attributes.passive) check_bounds(instruction);
      return hoisted_[&instruction];
    }
    return copy(instruction);
  }

  void hoist_out_of(const Instruction& loop) {
    const Values outer = free_values(loop);
    const auto is_outer = [&](Value value) { return std::ranges::binary_search(outer, value); };
    walk(loop, [&](const Instruction& load) {
      const int array = load.attributes.resource;
      if (load.op != Op::load || hoisted_.contains(&load) || !signature_[array].is_array()) return;
      if (!std::ranges::all_of(load.operands, is_outer) || !accesses_->is_read_only(array)) return;
      hoisted_[&load] = builder_.add({Op::load, mapped(load.operands), {.resource = array, .passive = true}},
                                     source_.types_of(load.results));
    });
  }

  void check_bounds(const Instruction& load) {
    const int array = load.attributes.resource;
    const Values index = mapped(load.operands);
    Expression inside(builder_, builder_.constant(Type::boolean, 1));
    for (int axis = 0; axis < std::ssize(index); ++axis) {
      const Value extent = builder_.pure(Op::extent, Type::i32, {}, {.immediate = axis, .resource = array});
      inside = inside & Expression(builder_, index[axis]).below(extent);
    }
    builder_.add({Op::check,
                  joined({inside}, index),
                  {.immediate = static_cast<int>(FaultKind::out_of_range), .resource = array}});
  }

  const Signature& signature_;
  std::optional<LoopAccesses> accesses_;
  std::map<const Instruction*, Values> hoisted_;
};

}  // namespace

Function hoist_loads(const Function& kernel, const Signature& signature) {
  return LoadHoister(kernel, signature).run();
}

}  // namespace lacuna::detail::passes
