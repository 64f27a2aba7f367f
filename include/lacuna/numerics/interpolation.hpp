// What sampling.hpp is made of: sources that have a value in every cell, and the two ways to read between cells.
#pragma once

#include <array>
#include <span>

#include <lacuna/core/array.hpp>
#include <lacuna/numerics/real_matrix.hpp>
#include <lacuna/runtime/trace/control.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna {

/// What a read beyond the border gives.
enum class Border {
  background,  ///< A constant.
  clamp,       ///< The nearest cell inside.
  wrap,        ///< The cell a whole number of periods away.
};

namespace detail {

/// The nearest cell along one axis.
template <class P>
LACUNA_EXPORT Int nearest_cell(const Var<P>& position);

/// The cell at or below the position along one axis. The next cell up also fits an `int`.
template <class P>
LACUNA_EXPORT Int lower_cell(const Var<P>& position);

/// The cell in [begin, end) to which a clamping or wrapping border maps `cell`.
LACUNA_EXPORT Int cell_inside(const Int& cell, Border border, const Int& begin, const Int& end);

/// Throws UsageError unless the field can be clamped or wrapped at the box.
LACUNA_EXPORT void check_border(const FieldHandle& field, Border border, std::span<const int> begin,
                                std::span<const int> end);

/// Whether the field's layout reaches `cell` along one axis.
LACUNA_EXPORT Bool is_in_layout(const FieldHandle& field, int axis, const Int& cell);

template <class T>
using NumberIn = std::remove_pointer_t<decltype(ElementTraits<T>::data(std::declval<T&>()))>;

/// The variables that hold the components of an element of a field or an array.
template <class T, class Data>
auto load_components(const Data& data, Variables cell) {
  const Variable first = record_load(Internals::of(data), cell);
  std::array<Variable, ElementTraits<T>::type.components> components;
  for (int k = 0; k < std::ssize(components); ++k) components[k] = first + k;
  return components;
}

/// A field that every cell can be read from.
template <class T, int Axes>
struct BorderedField {
  using Element = T;
  static constexpr int axes = Axes;

  explicit BorderedField(const Field<T, Axes>& whole) : field(whole) {}
  BorderedField(const Field<T, Axes>& whole, Border rule, const Box<Axes>& cells)
      : field(whole), border(rule), box(cells) {
    check_border(Internals::of(field), border, box.begin, box.end);
  }

  [[nodiscard]] Int resolve(int axis, const Int& cell) const {
    return border == Border::background ? cell : cell_inside(cell, border, box.begin[axis], box.end[axis]);
  }

  /// Whether a resolved coordinate has cells of its own, and not the background.
  [[nodiscard]] Bool holds(int axis, const Int& resolved) const {
    return is_in_layout(Internals::of(field), axis, resolved);
  }

  [[nodiscard]] const FieldHandle& handle() const { return Internals::of(field); }
  [[nodiscard]] typename TracedElement<T>::Type read(const Index<Axes>& resolved) const { return field[resolved]; }
  [[nodiscard]] auto components(Variables resolved) const { return load_components<T>(field, resolved); }

  const Field<T, Axes>& field;
  Border border = Border::background;
  Box<Axes> box{};
};

/// An array that every cell can be read from.
template <class T, int Axes>
struct BorderedArray {
  using Element = T;
  static constexpr int axes = Axes;

  [[nodiscard]] Int resolve(int axis, const Int& cell) const {
    return border == Border::background ? cell : cell_inside(cell, border, 0, array.extent(axis));
  }

  [[nodiscard]] Bool holds(int axis, const Int& resolved) const {
    return border == Border::background ? resolved >= 0 && resolved < array.extent(axis) : Bool(true);
  }

  [[nodiscard]] const ArrayHandle& handle() const { return Internals::of(array); }

  [[nodiscard]] typename TracedElement<T>::Type read(const Index<Axes>& resolved) const {
    if (border != Border::background) return array[resolved];
    Bool inside = true;
    for (int axis = 0; axis < Axes; ++axis) inside &= holds(axis, resolved[axis]);
    typename TracedElement<T>::Type value = evaluated(background);
    if_(inside, [&] { value = array[resolved]; });
    return value;
  }

  [[nodiscard]] auto components(Variables resolved) const {
    if (border != Border::background) return load_components<T>(array, resolved);
    return TracedElement<T>::components(
        read(tabulate<Axes, 1>([&](int axis, int) { return var_of<int>(resolved[axis]); })));
  }

  const Array<T, Axes>& array;
  Border border;
  const T& background;
};

template <class Source, class Derived>
auto nearest_sample(const Source& source, const Eigen::MatrixBase<Derived>& position) {
  static_assert(Derived::SizeAtCompileTime == Source::axes, "give one coordinate for each axis");
  const auto x = evaluated(position);
  Index<Source::axes> cell;
  for (int axis = 0; axis < Source::axes; ++axis) cell[axis] = source.resolve(axis, nearest_cell(x[axis]));
  return source.read(cell);
}

/// The cells around a position. These are bare variables, as every launch would trace each copy of a matrix of Vars.
template <std::size_t Axes>
struct Surroundings {
  std::array<std::array<Variable, 2>, Axes> sides;  ///< the lower and the higher coordinate, resolved
  std::array<Variable, Axes> fraction;              ///< the weight of the higher side
};

template <class Real, class Source, class Derived>
Surroundings<Source::axes> surroundings_of(const Source& source, const Eigen::MatrixBase<Derived>& position) {
  static_assert(Derived::SizeAtCompileTime == Source::axes, "give one coordinate for each axis");
  const auto& x = position.eval();
  Surroundings<Source::axes> around;
  for (int axis = 0; axis < Source::axes; ++axis) {
    const auto coordinate = evaluated(x[axis]);
    const Int low = lower_cell(coordinate);
    around.sides[axis] = {variable_as<int>(source.resolve(axis, low)), variable_as<int>(source.resolve(axis, low + 1))};
    around.fraction[axis] = variable_as<Real>(Var<Real>(coordinate - floor(coordinate)));
  }
  return around;
}

/// Blends the corners whose coordinates before `Axis` are those of `cell`.
template <int Axis, class Real, class Source, std::size_t Axes>
auto blend_corners(const Source& source, std::array<Variable, Axes>& cell, const Surroundings<Axes>& around) {
  if constexpr (Axis == Axes) {
    auto corner = source.components(cell);
    for (Variable& each : corner) each = variable_as<Real>(var_of<NumberIn<typename Source::Element>>(each));
    return corner;
  } else {
    const auto side = [&](int which) {
      cell[Axis] = around.sides[Axis][which];
      return blend_corners<Axis + 1, Real>(source, cell, around);
    };
    auto blend = side(0);
    const auto high = side(1);
    for (std::size_t k = 0; k < blend.size(); ++k) {
      const Var<Real> low = var_of<Real>(blend[k]);
      // This product is 0 where the fraction is, even if the higher cell is infinite.
      const Var<Real> share = apply<Real>(Op::scale, var_of<Real>(around.fraction[Axis]), var_of<Real>(high[k]) - low);
      blend[k] = variable_as<Real>(low + share);
    }
    return blend;
  }
}

template <class Source, class Derived>
auto linear_sample(const Source& source, const Eigen::MatrixBase<Derived>& position) {
  using T = typename Source::Element;
  using Real = std::conditional_t<std::floating_point<NumberIn<T>>, NumberIn<T>, CoefficientType<Derived>>;
  std::array<Variable, Source::axes> cell;
  const auto blend = blend_corners<0, Real>(source, cell, surroundings_of<Real>(source, position));
  if constexpr (Number<T>) {
    return var_of<Real>(blend[0]);
  } else {
    constexpr int rows = T::RowsAtCompileTime;
    constexpr int columns = T::ColsAtCompileTime;
    return tabulate<rows, columns>([&](int row, int column) {
      return var_of<Real>(blend[T::IsRowMajor ? row * columns + column : column * rows + row]);
    });
  }
}

}  // namespace detail
}  // namespace lacuna
