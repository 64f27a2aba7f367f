#pragma once

#include "codegen/autodiff/activity.hpp"
#include "codegen/autodiff/partials.hpp"
#include "codegen/passes/companion_rewriter.hpp"

namespace lacuna::detail::autodiff {

/// Forward mode for serial code, along several directions at once, which share the code's branches and loops. For
/// example, `y = a * b` gains `dy = da * b + a * db` for each direction.
///
/// Besides its copy, a value can have tangents and a *point*: the perturbed value at which to differentiate, if that
/// differs from the true value. See perturbations.hpp.
class Forwarder : public passes::CompanionRewriter {
 public:
  using Outer = std::function<ir::Value(ir::Value)>;

  /// `outer` gives the copies of the values from outside `region`.
  Forwarder(const ir::Function& source, const ir::Region& region, ir::Builder& builder, Outer outer, Activity activity,
            int directions, Order order);

  /// Takes the region's arguments and then their tangents along each direction. Returns the yields in the same layout.
  ir::Values run_region(std::span<const ir::Value> arguments);

 protected:
  ir::Values rewrite(const ir::Instruction& instruction) final;
  /// Rewrites an instruction that is neither arithmetic nor serial control flow.
  virtual ir::Values rewrite_effect(const ir::Instruction& instruction) { return copy(instruction); }

  /// `values` belong to the source function.
  ir::Values tangents(std::span<const ir::Value> values, int direction = 0);
  void set_tangents(std::span<const ir::Value> values, std::span<const ir::Value> to, int direction = 0);

  Activity active_;
  /// Whether the only direction is the one of `forward_mode`, which Op::tangent_of reads. In a second derivative that
  /// direction also breaks ties, because it is the same in every kernel.
  bool is_forward_mode_ = false;

 private:
  ir::Value import(ir::Value value) override { return outer_ ? outer_(value) : Rewriter::import(value); }
  ir::Value point(ir::Value value) { return points_[value.id] ? points_[value.id] : mapped(value); }
  ir::Values points(std::span<const ir::Value> values);

  ir::Value rewrite_arithmetic(const ir::Instruction& instruction);
  ir::Value share_of_tangent(const ir::Instruction& instruction, const ir::Values& operands, int operand,
                             ir::Value term);
  ir::Value copy_arithmetic(const ir::Instruction& instruction);
  ir::Values companions_of(ir::Value value, ir::Value result) override;
  void set_companions(ir::Value value, ir::Value result, ir::Values::const_iterator& next) override;
  ir::Values rewrite_with_rule(const ir::Instruction& instruction);

  const ir::Region& region_;
  Outer outer_;
  Order order_;
  Activity moved_;
  std::vector<ir::Values> tangents_;  // for each direction; an empty value means zero
  ir::Values points_;
  std::vector<bool> may_be_infinite_;  // the slope of a steep operation can be infinite
  bool is_in_rule_ = false;
};

/// Emits `function` into `builder`, with its derivatives with respect to its first `inputs` arguments. `directions`
/// holds `inputs` numbers for each direction. Returns the yields, and then their derivatives along each direction.
ir::Values forward_derivatives(const ir::Function& function, int inputs, ir::Builder& builder,
                               const ir::Values& arguments, const ir::Values& directions, Order order);

/// One direction for each input, in which only that input moves.
ir::Values unit_directions(ir::Builder& builder, const ir::Values& inputs);

}  // namespace lacuna::detail::autodiff
