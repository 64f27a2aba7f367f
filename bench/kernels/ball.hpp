// A ball of active cells, both in a sparse layout and in the dense cube that the peers use.
#pragma once

#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {

using MakeCells = Node<3> (*)(Layout<3>&);

inline Node<3> pointer_bitmasked(Layout<3>& layout) { return layout.root().pointer(4).pointer(8).bitmasked(8); }
inline Node<3> hash_bitmasked(Layout<3>& layout) { return layout.root().hash().bitmasked(8); }
inline Node<3> hash_small_blocks(Layout<3>& layout) { return layout.root().hash().bitmasked(4); }
inline Node<3> hash_dense(Layout<3>& layout) { return layout.root().hash().dense(4); }

/// The ball stays three cells from the faces of the cube. The peers visit only its cells, as one run in each row.
template <int Side>
struct Ball {
  static constexpr int cube_size = Side * Side * Side;

  /// Calls `body(i, j, first, last)` for each run of plane `i`.
  template <class Body>
  static void for_runs(int i, Body body) {
    constexpr int middle = Side / 2, radius = middle - 4;
    for (int j = 0; j < Side; ++j) {
      const int square = radius * radius - (i - middle) * (i - middle) - (j - middle) * (j - middle);
      if (square < 0) continue;
      const int half = static_cast<int>(std::sqrt(static_cast<float>(square)));
      body(i, j, middle - half, middle + half + 1);
    }
  }

  /// Calls `body(p)` with the place in the cube of each cell, for both threads and lanes.
  template <class Body>
  static void for_cells(Body body) {
    plain::outer_for(0, Side, [&](int plane) {
      for_runs(plane, [&](int i, int j, int first, int last) {
        plain::simd_for(place(i, j, first), place(i, j, last), body);
      });
    });
  }

  static int place(int i, int j, int k) { return (i * Side + j) * Side + k; }

  /// Writes noise to the ball's cells of the field, and gives the cube with the same values.
  template <class T>
  static std::vector<T> fill(const Field<T, 3>& field, int seed, double low = 0, double high = 1) {
    std::vector<Coordinates<3>> cells;
    for (int plane = 0; plane < Side; ++plane) {
      for_runs(plane, [&](int i, int j, int first, int last) {
        for (int k = first; k < last; ++k) cells.emplace_back(i, j, k);
      });
    }
    field.write_cells(cells, noise<T>(static_cast<int>(cells.size()), seed, low, high));
    return cube_of(field);
  }

  template <class T>
  static std::vector<T> cube_of(const Field<T, 3>& field) {
    std::vector<T> cube(cube_size);
    field.read_box({{0, 0, 0}, {Side, Side, Side}}, cube);
    return cube;
  }
};

}  // namespace lacuna::bench
