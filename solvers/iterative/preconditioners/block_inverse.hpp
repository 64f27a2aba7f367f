// What the Jacobi preconditioners make of a diagonal block. The host and the GPU share this.
#pragma once

#include <limits>

namespace lacuna::detail {

inline constexpr int largest_block = 6;

constexpr double magnitude(double value) { return value < 0 ? -value : value; }

/// Gauss-Jordan elimination, which turns [B | I] into [I | inverse(B)]. Returns false if B is singular to working
/// precision, or if it should be positive definite and is not.
constexpr bool eliminate_block(int size, bool is_definite, double epsilon,
                               double (&rows)[largest_block][2 * largest_block]) {
  double least_pivots[largest_block]{};
  for (int k = 0; k < size; ++k) least_pivots[k] = 64 * epsilon * magnitude(rows[k][k]);
  for (int k = 0; k < size; ++k) {
    int best = k;
    for (int i = k + 1; i < size && !is_definite; ++i) {
      if (magnitude(rows[i][k]) > magnitude(rows[best][k])) best = i;
    }
    const double pivot = rows[best][k];
    if (!((is_definite ? pivot : magnitude(pivot)) > least_pivots[k])) return false;
    for (int j = 0; j < 2 * size; ++j) {
      const double scaled = rows[best][j] / pivot;
      rows[best][j] = rows[k][j];
      rows[k][j] = scaled;
    }
    for (int i = 0; i < size; ++i) {
      const double factor = i == k ? 0 : rows[i][k];
      for (int j = 0; j < 2 * size; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  return true;
}

/// A zero has no inverse, and its unknown is left unscaled.
constexpr double invert_entry(double value, bool is_definite) {
  if (value == 0) return 1;
  return 1 / (is_definite ? magnitude(value) : value);
}

/// Writes the inverse of the block with `entry(i, j)`, column by column. With `is_definite` the result is positive
/// definite whatever the block is. A block that cannot be used is replaced by its diagonal.
template <class Entry, class T>
constexpr void invert_block(int size, const Entry& entry, bool is_definite, T* inverse) {
  if (size == 1) {
    *inverse = static_cast<T>(invert_entry(entry(0, 0), is_definite));
    return;
  }
  double rows[largest_block][2 * largest_block]{};
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) rows[i][j] = entry(i, j);
    rows[i][size + i] = 1;
  }
  const bool is_usable = eliminate_block(size, is_definite, std::numeric_limits<T>::epsilon(), rows);
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) inverse[i + j * size] = is_usable ? static_cast<T>(rows[i][size + j]) : 0;
    if (!is_usable) inverse[j + j * size] = static_cast<T>(invert_entry(entry(j, j), is_definite));
  }
}

}  // namespace lacuna::detail
