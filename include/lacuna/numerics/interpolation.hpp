// What sampling.hpp is made of: sources that have a value in every cell, and the two ways to read between cells.
#pragma once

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

/// A field that every cell can be read from.
template <class T, int Axes>
struct BorderedField {
  static constexpr int axes = Axes;

  explicit BorderedField(const Field<T, Axes>& whole) : field(whole) {}
  BorderedField(const Field<T, Axes>& whole, Border rule, const Box<Axes>& cells)
      : field(whole), border(rule), box(cells) {
    check_border(Internals::of(field), border, box.begin, box.end);
  }

  [[nodiscard]] Int resolve(int axis, const Int& cell) const {
    return border == Border::background ? cell : cell_inside(cell, border, box.begin[axis], box.end[axis]);
  }

  [[nodiscard]] typename TracedElement<T>::Type read(const Index<Axes>& resolved) const { return field[resolved]; }

  const Field<T, Axes>& field;
  Border border = Border::background;
  Box<Axes> box{};
};

/// An array that every cell can be read from.
template <class T, int Axes>
struct BorderedArray {
  static constexpr int axes = Axes;

  [[nodiscard]] Int resolve(int axis, const Int& cell) const {
    return border == Border::background ? cell : cell_inside(cell, border, 0, array.extent(axis));
  }

  [[nodiscard]] typename TracedElement<T>::Type read(const Index<Axes>& resolved) const {
    if (border != Border::background) return array[resolved];
    Bool inside = true;
    for (int axis = 0; axis < Axes; ++axis) inside &= resolved[axis] >= 0 && resolved[axis] < array.extent(axis);
    typename TracedElement<T>::Type value = evaluated(background);
    if_(inside, [&] { value = array[resolved]; });
    return value;
  }

  const Array<T, Axes>& array;
  Border border;
  const T& background;
};

template <class A>
struct NumberIn : std::type_identity<ValueType<A>> {};
template <class S, int Rows, int Columns, int Options>
struct NumberIn<Eigen::Matrix<S, Rows, Columns, Options>> : NumberIn<S> {};

template <class Source, class Derived>
auto nearest_sample(const Source& source, const Eigen::MatrixBase<Derived>& position) {
  static_assert(Derived::SizeAtCompileTime == Source::axes, "give one coordinate for each axis");
  const auto x = evaluated(position);
  Index<Source::axes> cell;
  for (int axis = 0; axis < Source::axes; ++axis) cell[axis] = source.resolve(axis, nearest_cell(x[axis]));
  return source.read(cell);
}

/// Blends the corners whose coordinates before `Axis` are those of `cell`. The two columns of `corners` are the lowest
/// and the highest corner.
template <int Axis, class Source, class Real, int Axes>
auto blend_corners(const Source& source, Index<Axes>& cell, const Matrix<int, Axes, 2>& corners,
                   const Vector<Real, Axes>& fraction) {
  if constexpr (Axis == Axes) {
    return cast<Real>(source.read(cell));
  } else {
    const auto side = [&](int which) {
      cell[Axis] = corners(Axis, which);
      return blend_corners<Axis + 1>(source, cell, corners, fraction);
    };
    const auto low = side(0);
    const auto high = side(1);
    // This product is 0 where the fraction is, even if the higher cell is infinite.
    const auto share = [&](const Var<Real>& step) { return apply<Real>(Op::scale, fraction[Axis], step); };
    if constexpr (Traced<decltype(side(0))>) {
      return low + share(high - low);
    } else {
      return decltype(side(0))(low + map_coefficients(high - low, share));
    }
  }
}

template <class Source, class Derived>
auto linear_sample(const Source& source, const Eigen::MatrixBase<Derived>& position) {
  constexpr int axes = Source::axes;
  static_assert(Derived::SizeAtCompileTime == axes, "give one coordinate for each axis");
  using Stored = typename NumberIn<decltype(source.read({}))>::type;
  using Real = std::conditional_t<std::floating_point<Stored>, Stored, CoefficientType<Derived>>;
  const auto x = evaluated(position);
  Matrix<int, axes, 2> corners;
  Vector<Real, axes> fraction;
  for (int axis = 0; axis < axes; ++axis) {
    const Int low = lower_cell(x[axis]);
    for (const int side : {0, 1}) corners(axis, side) = source.resolve(axis, low + side);
    fraction[axis] = x[axis] - floor(x[axis]);
  }
  Index<axes> cell;
  return blend_corners<0>(source, cell, corners, fraction);
}

}  // namespace detail
}  // namespace lacuna
