// Decides, from the shadows around a tie, which derivative a value gets: that of the chosen piece if the value is
// smooth, the conventional one if it has a true kink, and NaN if rounding has lost it.
#pragma once

#include "codegen/autodiff/kinks/guarded_quotients.hpp"
#include "codegen/autodiff/kinks/shadow.hpp"
#include "codegen/ir/expression.hpp"

namespace lacuna::detail::autodiff {

class TieJudge {
 public:
  /// An instruction of the function of the `kinks`, as it has been copied.
  struct Operation {
    const ir::Instruction& source;
    ir::Values operands;
    std::span<const Shadow> operand_shadows;
    ir::Value result;
    const Shadow& shadow;
  };

  TieJudge(const Kinks& kinks, ir::Builder& builder, Settling settling, GuardedQuotients& quotients);

  /// The operation's result, with the derivative that it deserves.
  ir::Value with_settled_derivative(const Operation& operation);

 private:
  ir::Expression number(double value) { return {builder_, builder_.real(Type::f64, value)}; }
  ir::Expression expression(ir::Value value) { return {builder_, value}; }
  ir::Value noise(const Shadow& shadow, ir::Value bound) { return places_.at(ahead).noise(shadow.jets[ahead], bound); }

  /// `fixed` is the result of the `select`, as a constant.
  ir::Expression missing_slope(const Operation& select, ir::Expression fixed);
  ir::Expression may_be_continuous(const Shadow& shadow, ir::Expression fixed);
  ir::Expression hides_curvature(const Operation& select, ir::Expression fixed);

  ir::Expression has_canceled_at_edge(const Shadow& shadow);
  ir::Expression both_sides(const Shadow& shadow, ir::Value Jet::* member);
  ir::Expression has_growth_under(const Shadow& shadow, double factor);
  ir::Expression has_converged(const Shadow& shadow);
  ir::Expression has_one_slope(const Shadow& shadow);
  ir::Expression lost_curvature(ir::Value piece, ir::Expression is_lost);

  const Kinks& kinks_;
  ir::Builder& builder_;
  Settling settling_;
  Places places_;
  std::set<ir::Value> bent_;
  GuardedQuotients& quotients_;
};

}  // namespace lacuna::detail::autodiff
