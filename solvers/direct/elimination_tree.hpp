#pragma once

#include <cstdint>
#include <vector>

#include "solvers/ordering/graph.hpp"

namespace lacuna::detail {

/// The elimination tree of a graph. Its nodes are numbered in postorder, which changes nothing about the factor.
struct EliminationTree {
  std::vector<int> vertex;   ///< Each node's vertex in the graph.
  std::vector<int> parent;   ///< -1 for a root.
  std::vector<int> width;    ///< How many unknowns each node has.
  std::vector<int> border;   ///< How many rows L has below those unknowns.
  std::int64_t entries = 0;  ///< Of L.
  double flops = 0;          ///< Of a Cholesky factorization.
};

/// Takes time almost linear in the graph, however large the factor.
EliminationTree elimination_tree(const Graph& graph, std::span<const int> order);

/// The entries of a triangle with its diagonal.
constexpr std::int64_t triangle(std::int64_t size) { return size * (size + 1) / 2; }

/// The entries of `width` columns of L with `border` rows below their triangle.
constexpr std::int64_t trapezoid(std::int64_t width, std::int64_t border) { return triangle(width) + width * border; }

/// The work of eliminating such a trapezoid: the sum of the squares of its columns' lengths.
constexpr double elimination_flops(double width, double border) {
  return width * (border * (border + width + 1) + (width + 1) * (2 * width + 1) * (1.0 / 6));
}

}  // namespace lacuna::detail
