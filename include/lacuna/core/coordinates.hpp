// Argument types for positions and sizes on the host. Write them as `7`, `{1, 2, 3}` or an Eigen vector.
#pragma once

#include <Eigen/Core>

#include <array>
#include <concepts>
#include <string>
#include <utility>

#include <lacuna/core/error.hpp>
#include <lacuna/core/scalar_type.hpp>

namespace lacuna {

namespace detail {

template <std::integral I>
int to_int(I value) {
  if (!std::in_range<int>(+value)) {
    throw UsageError(std::to_string(value) + " is too large for a coordinate or an extent, which has 32 bits");
  }
  return static_cast<int>(value);
}

}  // namespace detail

/// The position of a cell. Throws UsageError if a value does not fit an `int`.
template <int Axes>
struct Coordinates : std::array<int, Axes> {
  Coordinates() : std::array<int, Axes>{} {}

  template <std::integral... I>
    requires(sizeof...(I) == Axes && Axes > 0)
  Coordinates(I... values) : std::array<int, Axes>{detail::to_int(values)...} {}

  Coordinates(const std::array<int, Axes>& values) : std::array<int, Axes>(values) {}

  template <class Derived>
    requires(Derived::SizeAtCompileTime == Axes && std::integral<typename Derived::Scalar>)
  Coordinates(const Eigen::MatrixBase<Derived>& vector) : Coordinates() {
    for (int axis = 0; axis < Axes; ++axis) (*this)[axis] = detail::to_int(vector[axis]);
  }
};

/// A size along each axis. One number stands for that size along all of them.
template <int Axes>
struct Extents : Coordinates<Axes> {
  static_assert(Axes >= 1 && Axes <= detail::max_axes, "Lacuna supports 1 to 4 axes");
  using Coordinates<Axes>::Coordinates;

  template <std::integral I>
    requires(Axes > 1)
  Extents(I side) {
    this->fill(detail::to_int(side));
  }
};

/// The cells from `begin` up to but not including `end`.
template <int Axes>
struct Box {
  Coordinates<Axes> begin;
  Coordinates<Axes> end;
};

}  // namespace lacuna
