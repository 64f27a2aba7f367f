#pragma once

#include <concepts>

#include <lacuna/runtime/trace/matrix.hpp>

namespace lacuna::detail {

/// The plain number type of an Eigen expression, whether it is traced or not.
template <class Derived>
using CoefficientType = ValueType<typename Derived::Scalar>;

template <class Derived>
concept RealMatrix = std::floating_point<CoefficientType<Derived>>;

}  // namespace lacuna::detail
