// How triplets and dense vectors cross the library's binary interface: as plain memory, never as Eigen objects.
#pragma once

#include <Eigen/SparseCore>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include <lacuna/core/element.hpp>

namespace lacuna::detail {

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// T or a small vector of T: the element of an array that a matrix of T can act on.
template <class E, class T>
concept NumberOrVector = std::same_as<E, T> || (std::same_as<typename E::Scalar, T> && E::ColsAtCompileTime == 1);

template <class E, int Axes, class T>
concept PackedTriplets = (std::same_as<E, T> && Axes <= 2) || std::same_as<E, Eigen::Vector3<T>>;

/// A Field, once <lacuna/numerics/active_values.hpp> is included.
template <class F>
concept HasActiveValues = requires(const F& field) { active_values(field); };

/// Entries in memory. A row and a column are each an `int`; a value is one number or a column-major block.
struct EntryRun {
  const void* rows = nullptr;
  const void* columns = nullptr;
  const void* values = nullptr;
  int index_stride = 0;  ///< In bytes, like the stride of the values.
  int value_stride = 0;
  std::int64_t count = 0;
};

template <class T>
EntryRun entry_run(std::span<const Eigen::Triplet<T>> triplets) {
  if (triplets.empty()) return {};
  constexpr int stride = sizeof(Eigen::Triplet<T>);
  return {&triplets[0].row(), &triplets[0].col(), &triplets[0].value(), stride, stride, std::ssize(triplets)};
}

/// The columns of a dense matrix.
template <class T>
struct Columns {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t count = 1;
  std::int64_t stride = rows;

  T* operator[](std::int64_t column) const { return data + column * stride; }
};

/// A dense Eigen matrix of T with as many columns as `Derived`.
template <class T, class Derived>
using DenseLike = Eigen::Matrix<T, Eigen::Dynamic, Derived::ColsAtCompileTime>;

/// Calls `map(columns of x, columns of the result)` and returns the result, which has `rows` rows.
template <class T, class Derived, class Map>
DenseLike<T, Derived> map_dense(const Eigen::MatrixBase<Derived>& x, int rows, const Map& map) {
  const Eigen::Ref<const Eigen::MatrixX<T>> plain(x);
  DenseLike<T, Derived> result(rows, plain.cols());
  map(Columns<const T>{plain.data(), plain.rows(), plain.cols(), plain.outerStride()},
      Columns<T>{result.data(), result.rows(), result.cols()});
  return result;
}

/// Whether an operation applies a matrix or its transpose.
enum class Side { plain, transposed };

}  // namespace lacuna::detail
