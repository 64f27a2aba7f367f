// C -= A B^T on packed operands, with a tile of C held in registers (Goto and van de Geijn, 2008).
#pragma once

#include <algorithm>

#include "solvers/direct/dense/kernels.hpp"

namespace lacuna::detail {

/// A tile is up to three vectors high and `Width` columns wide.
template <class S, int Width>
struct UpdateKernel {
  using T = typename S::Number;
  using Vector = typename S::Vector;
  static constexpr int lanes = S::lanes;

  static void pack(Trapezoid<T> source, Range rows, int first_column, const Pivoting<T>* d, Packed<T> out) {
    for (int k = 0; k < out.depth; ++k) {
      const int column = first_column + k;
      const T* own = source[column] + rows.begin;
      const T pivot = d != nullptr ? d->lower[column][column] : T{1};
      const int partner = d != nullptr ? partner_of(*d, column) : column;
      if (partner == column) {
        pack_column(out, k, rows.size(), [&](Vector& vector, int row, int count) {
          S::load(vector, own + row, count);
          vector *= pivot;
        });
      } else {
        const T coupling = d->subdiagonal[std::min(column, partner)];
        pack_column(out, k, rows.size(), [&](Vector& vector, int row, int count) {
          Vector other;
          S::load(vector, own + row, count);
          S::load(other, source[partner] + rows.begin + row, count);
          vector = vector * pivot + other * coupling;
        });
      }
    }
  }

  static void update(Packed<T> a, Packed<T> b, Trapezoid<T> target, Range rows, Range columns, Target mode) {
    if (mode == Target::kept) return update_tiles<Target::kept>(a, b, target, rows, columns);
    update_tiles<Target::overwritten>(a, b, target, rows, columns);
  }

 private:
  static int partner_of(const Pivoting<T>& d, int column) {
    if (d.subdiagonal == nullptr) return column;
    if (d.subdiagonal[column] != 0) return column + 1;
    return column > 0 && d.subdiagonal[column - 1] != 0 ? column - 1 : column;
  }

  template <class Load>
  static void pack_column(Packed<T> out, int k, int rows, const Load& load) {
    Vector vector;
    int row = 0;
    for (; row + lanes <= rows; row += lanes) {
      load(vector, row, lanes);
      S::store(out.strip(row) + k * lanes, vector);
    }
    if (row == rows) return;
    load(vector, row, rows - row);
    S::store(out.strip(row) + k * lanes, vector);
  }

  template <Target Mode>
  static void update_tiles(Packed<T> a, Packed<T> b, Trapezoid<T> target, Range rows, Range columns) {
    for (int j = columns.begin; j < std::min(columns.end, rows.end); j += Width) {
      const int width = std::min(Width, columns.end - j);
      int i = std::max(rows.begin, j - j % lanes);
      // Four strips are done as two and two, since a lone one would leave the multipliers waiting.
      for (; rows.end - i > 4 * lanes; i += 3 * lanes) update_tile<3, Mode>(a, b, target, i, j, width);
      while (i < rows.end) {
        const int strips = (rows.end - i + lanes - 1) / lanes;
        if (strips == 3) update_tile<3, Mode>(a, b, target, i, j, width);
        if (strips % 2 == 0) update_tile<2, Mode>(a, b, target, i, j, width);
        if (strips == 1) update_tile<1, Mode>(a, b, target, i, j, width);
        i += (strips == 4 ? 2 : strips) * lanes;
      }
    }
  }

  template <int Strips, Target Mode>
  static void update_tile(Packed<T> a, Packed<T> b, Trapezoid<T> target, int i, int j, int width) {
    const std::int64_t next_strip = lanes * Packed<T>::row_size(a.depth);
    const T* left = a.strip(i);
    const T* right = b.strip(j - j % lanes) + j % lanes;
    T* columns[Width];
#pragma GCC unroll 8
    for (int c = 0; c < Width; ++c) {
      columns[c] = target[j + std::min(c, width - 1)] + i;
      __builtin_prefetch(columns[c]);
      __builtin_prefetch(columns[c] + Strips * lanes - 1);
    }

    Vector sums[Width][Strips] = {};
#pragma GCC unroll 2
    for (int k = 0; k < a.depth; ++k, left += lanes, right += lanes) {
      Vector column[Strips];
#pragma GCC unroll 3
      for (int s = 0; s < Strips; ++s) S::load(column[s], left + s * next_strip);
#pragma GCC unroll 8
      for (int c = 0; c < Width; ++c) {
        const T factor = right[c / lanes * next_strip + c % lanes];
#pragma GCC unroll 3
        for (int s = 0; s < Strips; ++s) sums[c][s] -= column[s] * factor;
      }
    }

#pragma GCC unroll 3
    for (int s = 0; s < Strips; ++s) {
      const int top = i + s * lanes;
      const bool is_whole = width == Width && top >= j + Width - 1 && top + lanes <= target.rows;
#pragma GCC unroll 8
      for (int c = 0; c < Width; ++c) {
        if (is_whole) {
          add<Mode>(columns[c] + s * lanes, sums[c][s]);
        } else if (c < width) {
          add<Mode>(columns[c] + s * lanes, sums[c][s], {j + c - top, target.rows - top});
        }
      }
    }
  }

  template <Target Mode>
  static void add(T* target, const Vector& sum) {
    Vector value = sum;
    if constexpr (Mode == Target::kept) {
      S::load(value, target);
      value += sum;
    }
    S::store(target, value);
  }

  template <Target Mode>
  static void add(T* target, const Vector& sum, Range wanted) {
    Vector value = sum;
    if constexpr (Mode == Target::kept) {
      S::load(value, target, wanted);
      value += sum;
    }
    S::store(target, value, wanted);
  }
};

}  // namespace lacuna::detail
