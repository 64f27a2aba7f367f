// The C++ types that fields and arrays can hold.
#pragma once

#include <Eigen/Core>

#include <array>
#include <cstddef>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna {

/// How the components of a vector, matrix or struct are arranged in memory.
enum class Storage {
  interleaved,  ///< Element after element, which suits random access.
  separate,     ///< One array for each component, which suits loops over everything.
};

namespace detail {

template <class T>
struct ElementTraits;

template <Number T>
struct ElementTraits<T> {
  static constexpr ElementType type{scalar_type_of<T>(), 1};
  static constexpr std::array<Member, 1> members{{{type}}};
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

  static constexpr ElementType type{scalar_type_of<S>(), Rows* Columns, Columns,
                                    Rows > 1 && Columns > 1 && Matrix::IsRowMajor};
  static constexpr std::array<Member, 1> members{{{type}}};
  static Matrix zero() { return Matrix::Zero(); }
  static S* data(Matrix& value) { return value.data(); }
  static const S* data(const Matrix& value) { return value.data(); }
};

template <class T>
constexpr ElementLayout layout_of() {
  return {sizeof(T), ElementTraits<T>::members};
}

/// Builds the traced accesses of fields, arrays and scalars. <lacuna/lacuna.hpp> defines it.
template <class T>
struct Access;

}  // namespace detail

/// `bool`, an integer of 8 to 64 bits, `float`, `double`, a fixed-size Eigen vector or matrix of such numbers, or a
/// struct that LACUNA_STRUCT has described.
template <class T>
concept Element = requires { detail::ElementTraits<T>::members; };

}  // namespace lacuna
