// From the top down, each term is asked for its value at a place, which counts half cells from the cell in question.
// Only reads interpolate, so algebra on the terms does not change the result.
#include "numerics/differences/discretize.hpp"

#include <map>

#include "core/platform/floating_point.hpp"
#include "numerics/differences/weights.hpp"

namespace lacuna::detail::differences {
namespace {

struct Place {
  Offset halves{};
  int order = 2;  ///< of interpolation

  auto operator<=>(const Place&) const = default;
  [[nodiscard]] bool is_on_face(int axis) const { return halves[axis] % 2 != 0; }
};

class Discretizer {
 public:
  std::unique_ptr<const Discretized> run(const Terms& components) {
    result_->components = values(components, {});
    return std::move(result_);
  }

 private:
  TermPointer value(const Term& term, const Place& place) {
    TermPointer& known = values_[{&term, place}];
    if (!known) known = std::visit([&](const auto& action) { return value(term, action, place); }, term.action);
    return known;
  }

  TermPointer value(const Term& term, const Term::Read& read, const Place& place) {
    Offset offset{};
    for (int axis = 0; axis < max_axes; ++axis) {
      if (place.is_on_face(axis)) return weighted_sum(term, midpoint(place.order).along(axis, 1), place);
      offset[axis] = place.halves[axis] / 2;
    }
    TermPointer& element = reads_[{read.source.get(), offset}];
    if (!element) element = add({Term::Read{read.source, 0}, term.type}, offset);
    return add({Term::Pick{read.component}, term.type, {element}});
  }

  TermPointer value(const Term& term, const Term::Difference& rule, Place place) {
    const Term& operand = *term.operands[0];
    const bool is_between = rule.between && place.is_on_face(rule.axis) != operand.on_faces[rule.axis];
    if (rule.order != 0) place.order = rule.order;
    return weighted_sum(operand, is_between ? *rule.between : rule.sum, place);
  }

  /// Every other action is pointwise.
  TermPointer value(const Term& term, const auto& action, const Place& place) {
    return add({action, term.type, values(term.operands, place)}, place.halves);
  }

  Terms values(const Terms& terms, const Place& place) {
    Terms results;
    results.reserve(terms.size());
    for (const TermPointer& term : terms) results.push_back(value(*term, place));
    return results;
  }

  /// The sum of the terms that are added, and the sum of the terms that are subtracted. An empty sum is null.
  struct Sides {
    TermPointer added;
    TermPointer subtracted;
  };

  /// Taps whose weights differ at most in sign share one product.
  TermPointer weighted_sum(const Term& operand, const WeightedSum& sum, const Place& center) {
    std::map<int, Sides> by_magnitude;
    for (const auto& [halves, weight] : sum.taps) {
      Place place = center;
      for (int axis = 0; axis < max_axes; ++axis) place.halves[axis] += halves[axis];
      Sides& sides = by_magnitude[std::abs(weight)];
      include(weight > 0 ? sides.added : sides.subtracted, value(operand, place));
    }
    Sides total;
    for (const auto& [magnitude, sides] : by_magnitude) {
      include(sides.added ? total.added : total.subtracted,
              times(magnitude, sides.added ? net(sides) : sides.subtracted));
    }
    return times(sum.scale, net(total));
  }

  void include(TermPointer& sum, const TermPointer& term) { sum = sum ? apply(Op::add, sum, term) : term; }

  TermPointer net(const Sides& sides) {
    return sides.subtracted ? apply(Op::subtract, sides.added, sides.subtracted) : sides.added;
  }

  TermPointer times(double factor, const TermPointer& term) {
    return factor == 1 ? term : apply(Op::multiply, add({Term::Constant{factor}, term->type}), term);
  }

  TermPointer apply(Op op, const TermPointer& left, const TermPointer& right) {
    return add({Term::Arithmetic{op}, left->type, {left, right}});
  }

  TermPointer add(Term term, const Offset& offset = {}) {
    term.offset = offset;
    term.index = static_cast<int>(result_->terms.size());
    return {TermPointer(), &result_->terms.emplace_back(std::move(term))};  // owns nothing
  }

  std::unique_ptr<Discretized> result_ = std::make_unique<Discretized>();
  std::map<std::pair<const Term*, Place>, TermPointer> values_;
  std::map<std::pair<const Source*, Offset>, TermPointer> reads_;
};

}  // namespace

std::unique_ptr<const Discretized> discretize(const Terms& components) {
  const DefaultFloatingPoint mode;
  return Discretizer().run(components);
}

}  // namespace lacuna::detail::differences
