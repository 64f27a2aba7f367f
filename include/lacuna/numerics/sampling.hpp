// In kernels: the values of fields and arrays at fractional positions.
//
// A position is a vector of float or double, in cells: sampling at (2, 3) gives exactly the value of cell (2, 3). A
// position that is NaN or beyond the range of `int` is a KernelError. Sampling activates nothing.
#pragma once

#include <lacuna/numerics/interpolation.hpp>
#include <lacuna/numerics/splatting.hpp>
#include <lacuna/numerics/textures.hpp>

namespace lacuna {

/// The value of the nearest cell. Halfway between two cells, the higher one is taken. A cell that is inactive or
/// outside the layout gives the same value as an ordinary read.
template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_nearest(const Field<T, Axes>& field, const Eigen::MatrixBase<Derived>& position) {
  return detail::lasting([&] { return detail::nearest_sample(detail::BorderedField(field), position); });
}

/// The same, clamped or wrapped at the border of `box`. Throws UsageError for an empty box or Border::background.
template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_nearest(const Field<T, Axes>& field, const Eigen::MatrixBase<Derived>& position,
                                            Border border, const Box<Axes>& box) {
  return detail::lasting([&] { return detail::nearest_sample(detail::BorderedField(field, border, box), position); });
}

/// The same for an array. Clamping or wrapping an empty array is a KernelError.
template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_nearest(
    const Array<T, Axes>& array, const Eigen::MatrixBase<Derived>& position, Border border,
    const std::type_identity_t<T>& background = detail::ElementTraits<T>::zero()) {
  return detail::lasting(
      [&] { return detail::nearest_sample(detail::BorderedArray<T, Axes>{array, border, background}, position); });
}

/// Like `sample_nearest`, but linear along each axis between the cells around the position. Integers are blended in
/// the position's type. If a cell that has some weight is NaN or infinite, so is the result.
template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_linear(const Field<T, Axes>& field, const Eigen::MatrixBase<Derived>& position) {
  return detail::lasting([&] { return detail::linear_sample(detail::BorderedField(field), position); });
}

template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_linear(const Field<T, Axes>& field, const Eigen::MatrixBase<Derived>& position,
                                           Border border, const Box<Axes>& box) {
  return detail::lasting([&] { return detail::linear_sample(detail::BorderedField(field, border, box), position); });
}

template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_linear(
    const Array<T, Axes>& array, const Eigen::MatrixBase<Derived>& position, Border border,
    const std::type_identity_t<T>& background = detail::ElementTraits<T>::zero()) {
  return detail::lasting(
      [&] { return detail::linear_sample(detail::BorderedArray<T, Axes>{array, border, background}, position); });
}

}  // namespace lacuna
