// From the top down, each term is asked for its value at a place, which counts half cells from the cell in question.
// Only reads interpolate, so algebra on the terms does not change the result.
#include <map>

#include "core/floating_point.hpp"
#include "numerics/differences/steps.hpp"
#include "numerics/differences/weights.hpp"

namespace lacuna::detail::differences {
namespace {

using Kind = Step::Kind;

/// In place of a step: a sum that has no terms yet.
constexpr int nothing = -1;

struct Place {
  Offset halves{};
  int order = 2;  ///< of interpolation

  auto operator<=>(const Place&) const = default;
  [[nodiscard]] bool is_on_face(int axis) const { return halves[axis] % 2 != 0; }
};

class Discretizer {
 public:
  Steps run(const Terms& components) {
    for (const TermPointer& component : components) steps_.results.push_back(value(*component, {}));
    return std::move(steps_);
  }

 private:
  int value(const Term& term, const Place& place) {
    if (const auto known = values_.find({&term, place}); known != values_.end()) return known->second;
    const int step = std::visit([&](const auto& action) { return value(term, action, place); }, term.action);
    values_[{&term, place}] = step;
    return step;
  }

  int value(const Term& term, const Term::Read& read, const Place& place) {
    Offset offset{};
    for (int axis = 0; axis < max_axes; ++axis) {
      if (place.is_on_face(axis)) return weighted_sum(term, midpoint(place.order).along(axis, 1), place);
      offset[axis] = place.halves[axis] / 2;
    }
    const auto [whole, is_new] = reads_.try_emplace({read.source.get(), offset});
    if (is_new)
      whole->second = add({.kind = Kind::read, .type = term.type, .source = read.source.get(), .offset = offset});
    return add({.kind = Kind::pick, .type = term.type, .operands = {whole->second}, .component = read.component});
  }

  int value(const Term& term, const Term::Call& call, const Place& place) {
    return add({.kind = Kind::call,
                .type = term.type,
                .operands = operands(term, place),
                .offset = place.halves,
                .formula = &call.formula});
  }

  int value(const Term& term, const Term::Pick& pick, const Place& place) {
    return add({.kind = Kind::pick, .type = term.type, .operands = operands(term, place), .component = pick.component});
  }

  int value(const Term& term, const Term::Arithmetic& arithmetic, const Place& place) {
    return apply(arithmetic.op, operands(term, place));
  }

  int value(const Term& term, const Term::Difference& rule, Place place) {
    const Term& operand = *term.operands[0];
    const bool is_between = rule.between && place.is_on_face(rule.axis) != operand.on_faces[rule.axis];
    if (rule.order != 0) place.order = rule.order;
    return weighted_sum(operand, is_between ? *rule.between : rule.sum, place);
  }

  std::vector<int> operands(const Term& term, const Place& place) {
    std::vector<int> steps;
    steps.reserve(term.operands.size());
    for (const TermPointer& operand : term.operands) steps.push_back(value(*operand, place));
    return steps;
  }

  /// The terms of a sum that are added, and those that are subtracted.
  struct Sides {
    int added = nothing;
    int subtracted = nothing;
  };

  /// Taps whose weights differ at most in sign share one product.
  int weighted_sum(const Term& operand, const WeightedSum& sum, const Place& center) {
    std::map<int, Sides> by_magnitude;
    for (const auto& [halves, weight] : sum.taps) {
      Place place = center;
      for (int axis = 0; axis < max_axes; ++axis) place.halves[axis] += halves[axis];
      Sides& sides = by_magnitude[std::abs(weight)];
      include(weight > 0 ? sides.added : sides.subtracted, value(operand, place));
    }
    Sides total;
    for (const auto& [magnitude, sides] : by_magnitude) {
      const bool is_negative = sides.added == nothing;
      include(is_negative ? total.subtracted : total.added,
              times(magnitude, is_negative ? sides.subtracted : net(sides)));
    }
    return times(sum.scale, net(total));
  }

  void include(int& sum, int term) { sum = sum == nothing ? term : apply(Op::add, {sum, term}); }

  int net(const Sides& sides) {
    return sides.subtracted == nothing ? sides.added : apply(Op::subtract, {sides.added, sides.subtracted});
  }

  int times(double factor, int step) {
    if (factor == 1) return step;
    return apply(Op::multiply, {add({.kind = Kind::number, .type = steps_.list[step].type, .number = factor}), step});
  }

  int apply(Op op, std::vector<int> steps) {
    const ScalarType type = steps_.list[steps[0]].type;
    return add({.kind = Kind::arithmetic, .type = type, .operands = std::move(steps), .op = op});
  }

  int add(Step step) {
    steps_.list.push_back(std::move(step));
    return static_cast<int>(steps_.list.size()) - 1;
  }

  Steps steps_;
  std::map<std::pair<const Term*, Place>, int> values_;
  std::map<std::pair<const Source*, Offset>, int> reads_;
};

}  // namespace

Steps discretize(const Terms& components) {
  const DefaultFloatingPoint mode;
  return Discretizer().run(components);
}

}  // namespace lacuna::detail::differences
