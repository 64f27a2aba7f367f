// The C++ types that fields and arrays can hold.
#pragma once

#include <Eigen/Core>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna {

namespace detail {

template <class T>
struct ElementTraits;

template <Number T>
struct ElementTraits<T> {
  static constexpr ElementType type{scalar_type_of<T>(), 1};
  static T zero() { return T{}; }
  static T* data(T& value) { return &value; }
  static const T* data(const T& value) { return &value; }
};

/// Components are numbered in the matrix's own storage order.
template <Number S, int Rows, int Columns, int Options>
  requires(Rows > 0 && Columns > 0)
struct ElementTraits<Eigen::Matrix<S, Rows, Columns, Options>> {
  using Matrix = Eigen::Matrix<S, Rows, Columns, Options>;
  static_assert(sizeof(Matrix) == sizeof(S) * Rows * Columns);

  static constexpr ElementType type{scalar_type_of<S>(), Rows* Columns};
  static Matrix zero() { return Matrix::Zero(); }
  static S* data(Matrix& value) { return value.data(); }
  static const S* data(const Matrix& value) { return value.data(); }
};

/// Builds the traced accesses of fields, arrays and scalars. <lacuna/lacuna.hpp> defines it.
template <class T>
struct Access;

}  // namespace detail

/// `bool`, an integer of 8 to 64 bits, `float`, `double`, or a fixed-size Eigen vector or matrix of one of them.
template <class T>
concept Element = requires { detail::ElementTraits<T>::type; };

}  // namespace lacuna
