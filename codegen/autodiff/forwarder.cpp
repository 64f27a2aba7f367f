#include "codegen/autodiff/forwarder.hpp"

#include "codegen/autodiff/perturbations.hpp"
#include "codegen/autodiff/reverser.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::autodiff {

using namespace ir;

namespace {

bool is_perturbed(const Instruction& instruction) {
  return instruction.op == Op::with_rule &&
         static_cast<Perturbation>(instruction.attributes.immediate) == Perturbation::moved;
}

}  // namespace

Forwarder::Forwarder(const Function& source, const Region& region, Builder& builder, Outer outer, Activity activity,
                     int directions, Order order)
    : CompanionRewriter(source, builder),
      active_(std::move(activity)),
      region_(region),
      outer_(std::move(outer)),
      order_(order),
      moved_(source, region, is_perturbed, {}, Activity::Through::values),
      tangents_(directions, Values(source.types.size())),
      points_(source.types.size()),
      may_be_infinite_(source.types.size()) {}

Values Forwarder::run_region(std::span<const Value> arguments) {
  const std::size_t count = region_.arguments.size();
  for (int direction = 0; direction < std::ssize(tangents_); ++direction)
    set_tangents(region_.arguments, arguments.subspan((1 + direction) * count), direction);
  Values results = inline_region(region_, arguments.first(count));
  for (int direction = 0; direction < std::ssize(tangents_); ++direction)
    results = joined(std::move(results), tangents(region_.yields, direction));
  return results;
}

Values Forwarder::tangents(std::span<const Value> values, int direction) {
  Values result;
  for (const Value value : values) {
    const Value tangent = tangents_[direction][value.id];
    result.push_back(tangent ? tangent : builder_.constant(source_.type(value), 0));
  }
  return result;
}

void Forwarder::set_tangents(std::span<const Value> values, std::span<const Value> to, int direction) {
  for (std::size_t index = 0; index < values.size(); ++index) tangents_[direction][values[index].id] = to[index];
}

Values Forwarder::points(std::span<const Value> values) {
  Values result;
  for (const Value value : values) result.push_back(point(value));
  return result;
}

Values Forwarder::rewrite(const Instruction& instruction) {
  if (is_in_rule_) return copy(instruction);
  const Op op = instruction.op;
  if (carries_values(op)) return copy_with_companions(instruction);
  if (op == Op::with_rule) return rewrite_with_rule(instruction);
  if (op == Op::tangent_of) return is_forward_mode_ ? tangents(instruction.operands) : copy(instruction);
  return info(op).effect == Effect::none ? Values{rewrite_arithmetic(instruction)} : rewrite_effect(instruction);
}

Value Forwarder::copy_arithmetic(const Instruction& instruction) {
  const Op op = instruction.op;
  const Values& operands = instruction.operands;
  const bool is_product = op == Op::negate || op == Op::multiply || op == Op::scale;
  const bool takes_infinity = is_product && may_be_infinite_[operands.back().id];
  may_be_infinite_[instruction.result().id] = op == Op::divide || op == Op::pow || takes_infinity;
  if (order_ == Order::first || op != Op::scale || !takes_infinity) return copy(instruction)[0];
  Values motion;
  for (const Values& tangents : tangents_) {
    if (tangents[operands[0].id]) motion.push_back(tangents[operands[0].id]);
  }
  return scale_in_motion(builder_, mapped(operands), motion);
}

Value Forwarder::share_of_tangent(const Instruction& instruction, const Values& operands, int operand, Value term) {
  if (is_forward_mode_ && order_ == Order::second && has_corner(instruction.op))
    return times_one_sided_partial(builder_, instruction.op, operands, tangents(instruction.operands), operand, term);
  return times_partial(builder_, instruction.op, operands, points_[instruction.result().id], operand, term, order_);
}

Value Forwarder::rewrite_arithmetic(const Instruction& instruction) {
  const Value copied = copy_arithmetic(instruction);
  const Value result = instruction.result();
  if (!active_(result) && !moved_(result)) return copied;
  const Values operands = points(instruction.operands);
  points_[result.id] = moved_(result) ? builder_.pure(instruction.op, source_.type(result), operands) : copied;
  for (Values& tangents : tangents_) {
    Value total;
    for (int index = 0; index < std::ssize(operands); ++index) {
      const Value term = tangents[instruction.operands[index].id];
      if (!term || builder_.constant_of(term) == Word{0} || !has_partial(instruction.op, index)) continue;
      total = sum(builder_, total, share_of_tangent(instruction, operands, index, term));
    }
    tangents[result.id] = total;
  }
  return copied;
}

Values Forwarder::companions_of(Value value, Value result) {
  Values companions;
  for (int direction = 0; active_(result) && direction < std::ssize(tangents_); ++direction)
    companions.push_back(tangents({&value, 1}, direction)[0]);
  if (moved_(result)) companions.push_back(point(value));
  return companions;
}

void Forwarder::set_companions(Value value, Value result, Values::const_iterator& next) {
  if (active_(result)) {
    for (Values& tangents : tangents_) tangents[value.id] = *next++;
  }
  if (moved_(result)) points_[value.id] = *next++;
}

/// The rule is linear in the adjoints that it takes, so reversing the rule with respect to them gives its transpose.
Values Forwarder::rewrite_with_rule(const Instruction& instruction) {
  refuse_active_captures(instruction, active_);
  is_in_rule_ = true;
  Values results = copy(instruction);
  const Values inputs = points(instruction.operands);
  const Values unmoved = moved_.any_of(instruction.operands) ? inline_region(instruction.regions[0], inputs) : results;
  const Values outputs = active_.any_of(instruction.operands) ? perturbed(*this, instruction, unmoved) : unmoved;
  is_in_rule_ = false;
  for (std::size_t index = 0; index < outputs.size(); ++index) points_[instruction.results[index].id] = outputs[index];
  if (!active_.any_of(instruction.operands)) return results;

  const Region& rule = instruction.regions[1];
  const auto adjoints = std::span(rule.arguments).last(outputs.size());
  Reverser reverser(
      source_, builder_, [&](Value value) { return point(value); },
      Activity(source_, rule, [](const Instruction&) { return false; }, adjoints));
  Values arguments = joined(inputs, outputs);
  for (const Value output : outputs) arguments.push_back(builder_.constant(builder_.type(output), 0));
  for (int direction = 0; direction < std::ssize(tangents_); ++direction) {
    const Values transposed = reverser.reverse(rule, arguments, tangents(instruction.operands, direction));
    set_tangents(instruction.results, std::span(transposed).last(outputs.size()), direction);
  }
  if (!reverser.saved_loops().empty())
    fail("forward mode cannot use the gradient of a custom_gradient if that has a run-time loop");
  return results;
}

Values forward_derivatives(const Function& function, int inputs, Builder& builder, const Values& arguments,
                           const Values& directions, Order order) {
  const Region& body = function.body;
  const Activity activity(
      function, body, [](const Instruction&) { return false; }, std::span(body.arguments).first(inputs));
  Values all = arguments;
  for (auto next = directions.begin(); next != directions.end(); next += inputs) {
    all.insert(all.end(), next, next + inputs);
    all.resize(all.size() + arguments.size() - inputs);
  }
  return Forwarder(function, body, builder, {}, activity, static_cast<int>(directions.size()) / inputs, order)
      .run_region(all);
}

Values unit_directions(Builder& builder, const Values& inputs) {
  Values directions;
  for (std::size_t along = 0; along < inputs.size(); ++along) {
    for (std::size_t input = 0; input < inputs.size(); ++input)
      directions.push_back(builder.real(builder.type(inputs[input]), input == along ? 1 : 0));
  }
  return directions;
}

}  // namespace lacuna::detail::autodiff
