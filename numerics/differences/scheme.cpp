// The differential operators, as terms.
#include <cmath>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "numerics/differences/weights.hpp"

namespace lacuna::detail::differences {
namespace {

TermPointer difference(const TermPointer& operand, Term::Difference rule, std::bitset<max_axes> swapped = {}) {
  const auto fits = [&](const WeightedSum& sum) {
    return operand->type == ScalarType::f32 ? std::isnormal(static_cast<float>(sum.scale)) : std::isnormal(sum.scale);
  };
  if (!fits(rule.sum) || (rule.between && !fits(*rule.between))) {
    fail("the cell size gives a difference the factor {:.3g}, which is beyond the stencil's precision; use other units",
         rule.sum.scale);
  }
  return make_term({std::move(rule), operand->type, {operand}, swapped});
}

Handle differences_of(const Handle& f, const Term::Difference& rule, std::bitset<max_axes> swapped = {}) {
  return map_components(f, [&](const TermPointer& each) { return difference(each, rule, swapped); });
}

std::bitset<max_axes> only(int axis) { return 1U << axis; }

/// `total` may be empty.
Handle plus(const Handle& total, const Handle& term) { return total ? combine(Op::add, total, term) : term; }

/// One of `count` equal runs of the components: a column of a matrix, or a component of a vector.
Handle part(const Handle& f, int which, int count) {
  const Terms& all = components_of(f);
  const auto length = std::ssize(all) / count;
  return make_stencil({all.begin() + which * length, all.begin() + (which + 1) * length}, axes_of(f));
}

/// Turns a backward first difference into a forward one.
WeightedSum mirrored(WeightedSum sum, int axis) {
  for (auto& [halves, weight] : sum.taps) {
    halves[axis] = -halves[axis];
    weight = -weight;
  }
  return sum;
}

/// Adds the taps of a sum with the same scale.
void merge(WeightedSum& total, const WeightedSum& more) {
  for (const WeightedSum::Tap& tap : more.taps) {
    const auto known = std::ranges::find(total.taps, tap.halves, &WeightedSum::Tap::halves);
    known != total.taps.end() ? void(known->weight += tap.weight) : total.taps.push_back(tap);
  }
}

/// `min` or `max` of a scalar and zero.
Handle against_zero(Op op, const Handle& scalar) {
  const ScalarType type = components_of(scalar)[0]->type;
  return of_values({{type, 1}, axes_of(scalar)}, {scalar}, [op, type](Variable value) {
    return std::vector{record_operation(op, type, {value, record_zero(type)})};
  });
}

}  // namespace

Scheme::Scheme(std::span<const double> cell_size, int order, int upwind_order)
    : axes_(static_cast<int>(cell_size.size())), order_(order), upwind_order_(upwind_order) {
  if (order != 2 && order != 4) fail("differences have an order of 2 or 4, not {}", order);
  if (upwind_order < 1 || upwind_order > 4) fail("upwind_order is from 1 to 4, not {}", upwind_order);
  for (int axis = 0; axis < axes_; ++axis) {
    cell_size_[axis] = cell_size[axis];
    if (cell_size[axis] > 0 && std::isfinite(cell_size[axis])) continue;
    fail("cell_size must be positive and finite, and is {} along axis {}", cell_size[axis], axis);
  }
}

void Scheme::check_axis(int axis) const {
  if (axis < 0 || axis >= axes_) fail("there is no axis {} to take a difference along; use 0 to {}", axis, axes_ - 1);
}

Handle Scheme::derivative(const Handle& f, int axis) const {
  const DefaultFloatingPoint mode;
  check_axis(axis);
  const Term::Difference rule{.sum = central_first(order_).along(axis, cell_size_[axis]),
                              .order = order_,
                              .between = staggered_first(order_).along(axis, cell_size_[axis]),
                              .axis = axis};
  return differences_of(f, rule, only(axis));
}

Handle Scheme::derivative(const Handle& f, int first_axis, int second_axis) const {
  const DefaultFloatingPoint mode;
  if (first_axis != second_axis) return derivative(derivative(f, first_axis), second_axis);
  check_axis(first_axis);
  const double size = cell_size_[first_axis];
  return differences_of(f, {.sum = central_second(order_).along(first_axis, size * size), .order = order_});
}

Handle Scheme::gradient(const Handle& f) const {
  Terms components;
  for (int axis = 0; axis < axes_; ++axis) {
    const Handle column = derivative(f, axis);
    std::ranges::copy(components_of(column), std::back_inserter(components));
  }
  return make_stencil(std::move(components), axes_);
}

Handle Scheme::divergence(const Handle& f) const {
  Handle total;
  for (int axis = 0; axis < axes_; ++axis) total = plus(total, derivative(part(f, axis, axes_), axis));
  return total;
}

Handle Scheme::curl(const Handle& f) const {
  if (components_of(f).size() == 1) return of_components({derivative(f, 1), negate(derivative(f, 0))});
  const auto in_plane = [&](int a, int b) {
    return combine(Op::subtract, derivative(part(f, b, axes_), a), derivative(part(f, a, axes_), b));
  };
  return axes_ == 2 ? in_plane(0, 1) : of_components({in_plane(1, 2), in_plane(2, 0), in_plane(0, 1)});
}

/// Axes with one cell size share a sum, and so its products, as they would in code written by hand.
Handle Scheme::laplacian(const Handle& f) const {
  const DefaultFloatingPoint mode;
  std::vector<WeightedSum> sums;
  for (int axis = 0; axis < axes_; ++axis) {
    const WeightedSum sum = central_second(order_).along(axis, cell_size_[axis] * cell_size_[axis]);
    const auto alike = std::ranges::find(sums, sum.scale, &WeightedSum::scale);
    alike != sums.end() ? merge(*alike, sum) : sums.push_back(sum);
  }
  Handle total;
  for (const WeightedSum& sum : sums) total = plus(total, differences_of(f, {.sum = sum, .order = order_}));
  return total;
}

Handle Scheme::upwind(const Handle& f, const Handle& speed, int axis) const {
  const DefaultFloatingPoint mode;
  check_axis(axis);
  const WeightedSum backward = backward_first(upwind_order_).along(axis, cell_size_[axis]);
  const auto side = [&](Op op, const WeightedSum& sum) {
    return combine(Op::multiply, against_zero(op, speed), differences_of(f, {.sum = sum, .order = order_}));
  };
  return plus(side(Op::max, backward), side(Op::min, mirrored(backward, axis)));
}

Handle Scheme::upwind(const Handle& f, const Handle& velocity) const {
  Handle total;
  for (int axis = 0; axis < axes_; ++axis) total = plus(total, upwind(f, part(velocity, axis, axes_), axis));
  return total;
}

Handle Scheme::stagger(const Handle& f, int halves, std::optional<int> axis) const {
  if (axis) check_axis(*axis);
  Terms components = components_of(f);
  for (int index = 0; index < std::ssize(components); ++index) {
    const int along = axis.value_or(index);
    const WeightedSum step = Weights{{1}, 1, halves}.along(along, 1);
    components[index] = difference(components[index], {.sum = step, .order = order_}, only(along));
  }
  return make_stencil(std::move(components), axes_);
}

}  // namespace lacuna::detail::differences
