#include "tests/codegen/random/array_shapes.hpp"

#include <numeric>

#include <lacuna/runtime/trace/parallel.hpp>

#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

int row_length(Trial& trial, int axis_count) {
  const int gangs_of_8 = 8 * trial.choose.between(1, 9);
  const int gangs_of_16 = 16 * trial.choose.between(1, 4);
  const int short_row = trial.choose.below(7);
  // Long enough for several threads, or several blocks of a GPU.
  const int long_row = (axis_count > 2 ? 128 : 1024) / (on_simulator() ? 4 : 1) + trial.choose.pick({0, 1, -1, 5});
  const int lengths[Domain::rounds] = {gangs_of_8 - 1, gangs_of_8,      gangs_of_8 + 1, gangs_of_16 - 1,
                                       gangs_of_16,    gangs_of_16 + 1, short_row,      long_row};
  return lengths[trial.round];
}

std::vector<int> shuffled(int count, Dice dice) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (int last = count - 1; last > 0; --last) std::swap(numbers[last], numbers[dice.below(last + 1)]);
  return numbers;
}

template <int Axes>
void loop_over(const Domain& domain, bool independent, const std::function<void(const Indices&)>& body) {
  Index<Axes> begin;
  Index<Axes> end;
  for (int index = 0; const Domain::Axis& axis : domain.axes) {
    begin[index] = axis.origin + axis.low_margin;
    end[index++] = axis.permutation.extent(0) + (axis.origin - axis.high_margin);
  }
  const auto visit = [&](const Index<Axes>& coordinates) {
    Indices cell;
    for (int index = 0; index < Axes; ++index) cell.push_back(coordinates[index] - domain.axes[index].origin);
    body(cell);
  };
  parallel_for(begin, end, visit, {.independent = independent});
}

}  // namespace

Domain::Domain(Trial& trial, int axis_count) {
  Chooser& choose = trial.choose;
  for (int index = 0; index < axis_count; ++index) {
    choose.part([&] {
      const bool is_last = index == axis_count - 1;
      const int visited = is_last ? row_length(trial, axis_count) : choose.between(1, axis_count == 2 ? 4 : 2);
      const auto margin = [&] { return choose.one_in(3) ? choose.between(1, is_last ? 3 : 1) : 0; };
      Axis axis{
          .size = visited, .low_margin = margin(), .high_margin = margin(), .origin = choose.pick({0, 0, 0, -3, 5})};
      axis.size += axis.low_margin + axis.high_margin;
      axis.permutation = {
          trial.context, shuffled(axis.size, choose.dice()), {.name = fmt::format("permutation {}", index)}};
      axes.push_back(axis);
    });
  }
}

void Domain::for_each_cell(bool independent, const std::function<void(const Indices&)>& body) const {
  constexpr std::array loops{loop_over<1>, loop_over<2>, loop_over<3>, loop_over<4>};
  loops.at(axes.size() - 1)(*this, independent, body);
}

ShapedArray::ShapedArray(Trial& trial, const Domain& domain, const std::string& role, Shape shape)
    : choose_(trial.choose),
      domain_(domain),
      axes_(choose_.part([&] { return choose_axes(shape); })),
      array_(trial, role, extents()) {}

std::vector<ShapedArray::Axis> ShapedArray::choose_axes(Shape shape) const {
  std::vector<Axis> axes;
  axes.reserve(domain_.axes.size());
  for (int index = 0; index < std::ssize(domain_.axes); ++index) {
    axes.push_back({.follows = index, .scale = 1, .extra = choose_.one_in(4) ? choose_.between(1, 2) : 0});
  }
  if (choose_.one_in(4)) choose_.any_of(axes).scale = choose_.between(2, 3);
  if (choose_.one_in(5)) std::swap(axes.back(), choose_.any_of(axes));
  // Arrays with fewer or more axes than the loop, such as a histogram, or a few channels for each cell.
  const auto fixed_axis = [&](int most) {
    return Axis{choose_.below(static_cast<int>(domain_.axes.size())), 0, choose_.between(1, most)};
  };
  if (shape == Shape::any && choose_.one_in(4)) axes = {choose_.one_in(2) ? fixed_axis(40) : choose_.any_of(axes)};
  if (axes.size() < detail::max_axes && choose_.one_in(6))
    axes.insert(choose_.one_in(2) ? axes.begin() : axes.end(), fixed_axis(3));

  for (Axis& axis : axes) {
    const bool is_plain = axis.scale == 0 || !choose_.one_in(6);
    axis.own_form = is_plain ? Form::affine : choose_.pick({Form::mirrored, Form::periodic, Form::gathered});
    axis.own_offset = affine_offset(axis);
  }
  return axes;
}

std::vector<int> ShapedArray::extents() const {
  std::vector<int> extents(axes_.size());
  std::ranges::transform(axes_, extents.begin(),
                         [&](const Axis& axis) { return axis.scale * domain_.axes[axis.follows].size + axis.extra; });
  return extents;
}

int ShapedArray::affine_offset(const Axis& axis) const {
  const Domain::Axis& followed = domain_.axes[axis.follows];
  const int lowest = -axis.scale * followed.low_margin;
  const int highest = axis.scale * (followed.high_margin + 1) + axis.extra - 1;
  return choose_.pick({0, lowest, highest, choose_.between(lowest, highest)});
}

Int ShapedArray::subscript(int axis, Form form, int offset, const Indices& cell) const {
  const int follows = axes_[axis].follows;
  const int scale = axes_[axis].scale;
  const Int extent = array_.extent(axis);
  switch (form) {
    case Form::affine: return scale * cell[follows] + offset;
    case Form::mirrored: return extent - 1 - (scale * cell[follows] + offset);
    case Form::periodic: return (cell[follows] + offset + 1 + 9 * extent) % extent;
    default: {
      const Int gathered = domain_.axes[follows].permutation[cell[follows]];
      return scale == 0 ? gathered % extent : gathered;
    }
  }
}

Int ShapedArray::any_subscript(int axis, RandomCode& code, const Indices& cell) const {
  const auto form = static_cast<Form>(choose_.below(static_cast<int>(Form::fixed) + 1));
  const Int last = array_.extent(axis) - 1;
  const Int& coordinate = cell[axes_[axis].follows];
  if (form == Form::clamped) return clamp(coordinate + choose_.pick({1, -1, 2, -3, 9}), 0, last);
  if (form == Form::computed) return code.below(array_.extent(axis));
  if (form == Form::fixed) return choose_.one_in(2) ? last : Int(0);
  if (form == Form::periodic && axes_[axis].scale > 0 && choose_.one_in(2)) {
    return choose_.one_in(2) ? select(coordinate == 0, last, coordinate - 1)
                             : select(coordinate == last, 0, coordinate + 1);
  }
  return subscript(axis, form, form == Form::periodic ? choose_.between(-4, 2) : affine_offset(axes_[axis]), cell);
}

Indices ShapedArray::any_index(RandomCode& code, const Indices& cell) const {
  const bool is_stencil = choose_.below(3) == 0;
  Indices index;
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    index.push_back(choose_.part([&] {
      return is_stencil ? subscript(axis, Form::affine, affine_offset(axes_[axis]), cell)
                        : any_subscript(axis, code, cell);
    }));
  }
  return index;
}

Indices ShapedArray::nearby_index(const Indices& cell) const {
  Indices index;
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    const bool is_last = axis + 1 == std::ssize(axes_);
    const int step = is_last ? choose_.pick({1, -1, 0, 2, -4, 8}) : choose_.pick({0, 0, 0, 1, -1});
    index.push_back(subscript(axis, Form::affine, step, cell));
  }
  return index;
}

Bool ShapedArray::contains(const Indices& index) const {
  Bool inside = true;
  for (int axis = 0; axis < std::ssize(index); ++axis)
    inside = inside && index[axis] >= 0 && index[axis] < array_.extent(axis);
  return inside;
}

Indices ShapedArray::own_index(const Indices& cell) const {
  Indices index;
  for (int axis = 0; axis < std::ssize(axes_); ++axis)
    index.push_back(subscript(axis, axes_[axis].own_form, axes_[axis].own_offset, cell));
  return index;
}

}  // namespace lacuna::testing
