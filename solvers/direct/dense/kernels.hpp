// The innermost loops of the native factorization, compiled for several instruction sets and chosen at run time.
#pragma once

#include <string_view>
#include <vector>

#include "solvers/direct/dense/trapezoid.hpp"

namespace lacuna::detail {

/// The most columns that `eliminate_triangle` and `solve_rows` take.
inline constexpr int leaf_width = 32;

/// How many right-hand sides lie side by side in each row of a blocked substitution.
inline constexpr int block_lanes = 8;

/// Rows of a matrix, in strips that are one vector high. A strip holds its `depth` columns one after another.
template <class T>
struct Packed {
  T* data = nullptr;
  int depth = 0;

  /// The numbers that a row takes up. The padding keeps strips from sharing a set of the cache.
  static constexpr std::int64_t row_size(int depth) { return depth + 2; }

  /// The strip that begins at `row`.
  [[nodiscard]] T* strip(int row) const { return data + row * row_size(depth); }
};

/// The block diagonal D of L D U.
template <class T>
struct Pivoting {
  Trapezoid<T> lower;              ///< Its diagonal is that of D.
  const T* subdiagonal = nullptr;  ///< Null if there is no 2 x 2 pivot. Otherwise nonzero where each begins.
};

/// Whether an update subtracts from its target, or takes the target to be zero.
enum class Target { kept, overwritten };

template <class T>
struct Kernels {
  std::string_view name;

  /// Packs `rows` of `out.depth` columns from `first_column` on, times D if that is given, as rows 0 and up.
  void (*pack)(Trapezoid<T> source, Range rows, int first_column, const Pivoting<T>* d, Packed<T> out);

  /// target -= A B^T, within `rows` and `columns`. Both must begin at multiples of 48.
  void (*update)(Packed<T> a, Packed<T> b, Trapezoid<T> target, Range rows, Range columns, Target mode);

  /// Eliminates within the leading triangles, in order. Leaves the columns not divided by their pivots, and stores the
  /// pivots' inverses. For a symmetric matrix the two trapezoids are one.
  void (*eliminate_triangle)(Trapezoid<T> lower, Trapezoid<T> upper, int width, T* inverses);

  /// Continues `eliminate_triangle` down `rows` of `side`, and divides them by the pivots. Returns their max norm.
  T (*solve_rows)(Trapezoid<T> side, Trapezoid<T> other, int width, const T* inverses, Range rows);

  /// target[i] -= source[i] * factor.
  void (*subtract_multiple)(T* target, const T* source, T factor, int count);

  /// Substitution with the first `width` columns of a unit triangle, and with their transpose. Vector k of `count`
  /// begins at w + k * l.rows.
  void (*forward)(Trapezoid<T> l, int width, double* w, int count);
  void (*backward)(Trapezoid<T> l, int width, double* w, int count);

  /// The same for `count` blocks, in which each row has `block_lanes` numbers.
  void (*forward_block)(Trapezoid<T> l, int width, double* w, int count);
  void (*backward_block)(Trapezoid<T> l, int width, double* w, int count);
};

/// The sets of kernels that this processor can run, the fastest first.
template <class T>
std::vector<Kernels<T>> available_kernels();

}  // namespace lacuna::detail
