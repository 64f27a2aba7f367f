// Finds the slope that a guard leaves out where it replaces 0 / 0, as in
//
//     select(x == 0, 0.5, (exp(x) - 1 - x) / (x * x))
//
// whose slope at 0 is 1/6. That takes more derivatives than a jet has, so this follows the code with Taylor series,
// along the direction of the jets and against it.
#pragma once

#include <array>
#include <map>

#include "codegen/autodiff/kinks/kinks.hpp"
#include "codegen/autodiff/kinks/series.hpp"

namespace lacuna::detail::autodiff {

/// In each function, `value` and the instructions belong to the function of the `kinks`, and `copy` and `operands` to
/// the function that is being built. None does anything unless there is such a guard.
class GuardedQuotients {
 public:
  /// Along the direction, and against it.
  static constexpr int sides = 2;

  GuardedQuotients(const Kinks& kinks, ir::Builder& builder);

  void add_input(ir::Value value, ir::Value copy, ir::Value direction);
  /// For a float that moves. `weights(side)` are those of JetArithmetic, if the operation picks an operand.
  void follow(const ir::Instruction& instruction, const ir::Values& operands,
              const std::function<ir::Values(int side)>& weights);

  /// What a branch or a loop must carry for a float that moves.
  ir::Values companions_of(ir::Value value, ir::Value copy);
  void set_companions(ir::Value value, ir::Values::const_iterator& next);

  /// The slope along the direction that a `select` leaves out, or zero if it guards no removable singularity. It is
  /// NaN if there is such a slope, but the guard holds only where several numbers vanish together.
  ir::Value missing_slope(const ir::Instruction& select, const ir::Values& operands);
  /// Whether a `select` guards a quotient whose zeros are of too high an order for `missing_slope`.
  ir::Value is_beyond_reach(const ir::Instruction& select);

 private:
  Fraction fraction_of(ir::Value value, ir::Value copy, int side);

  const Kinks& kinks_;
  ir::Builder& builder_;
  std::set<const ir::Instruction*> guards_;
  std::vector<std::array<Fraction, sides>> fractions_;
  std::map<ir::Value, ir::Value> is_beyond_reach_;  // whether the value comes from such a quotient
};

}  // namespace lacuna::detail::autodiff
