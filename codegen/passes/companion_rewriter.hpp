// A base for the passes that compute further values alongside the kernel's own, such as tangents. It makes each branch
// and serial loop carry those *companions* too:
//
//     y = if c { yield a } else { yield b }      becomes      y, dy = if c { yield a, da } else { yield b, db }
#pragma once

#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {

class CompanionRewriter : public ir::Rewriter {
 protected:
  using Rewriter::Rewriter;

  static bool carries_values(Op op) { return op == Op::if_ || op == Op::for_ || op == Op::while_; }

  /// In both, `value` is one that flows into `result`, or out of it, and `result` alone decides how many companions
  /// there are. `set_companions` takes its own from `next`, and advances that.
  virtual ir::Values companions_of(ir::Value value, ir::Value result) = 0;
  virtual void set_companions(ir::Value value, ir::Value result, ir::Values::const_iterator& next) = 0;

  /// For an instruction that `carries_values`.
  ir::Values copy_with_companions(const ir::Instruction& control) {
    const ir::Values& results = control.results;
    const auto pack = [&](std::span<const ir::Value> values) {
      ir::Values all;
      for (std::size_t index = 0; index < results.size(); ++index)
        all = joined(std::move(all), companions_of(values[index], results[index]));
      return all;
    };
    const auto unpack = [&](std::span<const ir::Value> values, ir::Values::const_iterator next) {
      for (std::size_t index = 0; index < results.size(); ++index) set_companions(values[index], results[index], next);
    };
    const bool repeats = control.op != Op::if_;
    const auto rewrite_region = [&](const ir::Region& region, const ir::Values& arguments, ir::Values& companions) {
      if (repeats) unpack(std::span(region.arguments).last(results.size()), companions.begin());
      ir::Values yields = inline_region(region, arguments);
      companions = pack(region.yields);
      return yields;
    };
    const ir::Values initial = repeats ? pack(std::span(control.operands).last(results.size())) : ir::Values{};
    ir::Values copies = copy_carrying(control, initial, rewrite_region);
    unpack(results, copies.begin() + std::ssize(results));
    return copies;
  }
};

}  // namespace lacuna::detail::passes
