#include "tape/touching_ties.hpp"

#include "codegen/autodiff/kinks/kinks.hpp"
#include "tape/data/erased_kernels.hpp"

namespace lacuna::detail {
namespace {

bool is_whole(const Datum& gradient) { return derivative_of(gradient)->state() != Derivative::State::partial; }

/// How far from a point of touching, as a share of the data's size, rounding still lets the operands tie.
double reach_of_tie(const Datum& datum) {
  const ElementType element =
      datum.array ? datum.array->element() : datum.tree->structure().fields[datum.field].element;
  return 2 * std::sqrt(autodiff::relative_noise(element.scalar == ScalarType::f64 ? Type::f64 : Type::f32));
}

}  // namespace

TouchingTies::TouchingTies(const TapeState& tape) : context_(tape.context().get()) {
  for (const auto& [key, node] : tape.nodes()) {
    const Datum datum = node.datum.lock();
    if (!node.has_gradient || node.is_internal || is_token(datum) || !has_live_tangent(datum)) continue;
    const Datum gradient = gradient_of(datum);
    if (is_whole(gradient) && has_live_tangent(gradient))
      leaning_gradients_.emplace_back(datum, PrivateCopy(gradient, /*with_tangent=*/true));
  }
}

/// The changes in slope and in curvature are both multiplied up to the units of the loss's tangent, to be compared.
std::optional<Datum> TouchingTies::find_victim() const {
  // Leaning is so strong that a real change dwarfs the product itself, whereas rounding errors do not.
  constexpr double least_real_change = 64;
  const Differentiation unheard({context_});
  std::optional<Datum> victim;
  double change_in_slope = 0;
  double explained_by_touching = 0;
  for (const auto& [datum, leaning] : leaning_gradients_) {
    const Datum gradient = gradient_of(datum);
    if (!is_whole(gradient)) continue;
    const double change_in_curvature = max_distance(tangent_of(leaning.datum), tangent_of(gradient));
    if (change_in_curvature > least_real_change * max_distance(tangent_of(gradient)) && !victim) victim = datum;
    change_in_slope += max_distance(leaning.datum, gradient) * max_distance(tangent_of(datum));
    explained_by_touching += change_in_curvature * reach_of_tie(datum) * max_distance(datum);
  }
  return std::isfinite(change_in_slope) && change_in_slope <= explained_by_touching ? victim : std::nullopt;
}

}  // namespace lacuna::detail
