// The symbolic analysis, which every method and back end shares and none changes.
#pragma once

#include <vector>

#include <lacuna/solvers/direct_options.hpp>

#include "solvers/direct/dense/trapezoid.hpp"
#include "solvers/direct/scaling.hpp"
#include "solvers/direct/supernodes.hpp"

namespace lacuna::detail {

/// A permutation and its inverse.
struct Permutation {
  Permutation() = default;
  explicit Permutation(std::vector<int> order) : original(std::move(order)), position(invert(original)) {}

  std::vector<int> original;  ///< For each position in the order of elimination.
  std::vector<int> position;  ///< For each row or column of the matrix.
};

struct Symbolic {
  /// The pattern of the matrix as it was given, with a block size of 1.
  std::shared_ptr<const Pattern> pattern;
  Ordering ordering = Ordering::natural;
  /// The two differ only for LU, where rows are first moved to put large entries on the diagonal.
  Permutation rows;
  Permutation columns;

  /// For LU, the ordered matrix may be block upper triangular. These are the positions where its diagonal blocks start,
  /// and one past the last. Only those blocks are factorized.
  std::vector<int> block_starts;
  std::int64_t coupling_entries = 0;  ///< Outside the blocks.
  double symmetry =
      1;  ///< For LU: the share of the graph's edges, in each direction, that the blocks have entries for.

  /// The graph of the diagonal blocks, after their rows are moved and they are made symmetric.
  Graph graph;
  Supernodes supernodes;
  int sides = 1;             ///< 2 for LU, whose U takes as much again as the figures below.
  std::int64_t entries = 0;  ///< Of L, without the zeros that pad supernodes.
  double flops = 0;          ///< Of a Cholesky factorization.

  [[nodiscard]] int size() const { return pattern->rows(); }
  [[nodiscard]] int block_count() const { return static_cast<int>(block_starts.size()) - 1; }
  [[nodiscard]] Range block(int index) const { return {block_starts[index], block_starts[index + 1]}; }
  [[nodiscard]] std::int64_t entries_of_lu() const { return 2 * entries - size() + coupling_entries; }
};

class OrderChoice;

/// The matrix is square, with a block size of 1. LDLT and LU take hints from its values, but the analysis suits any
/// values.
Symbolic analyze_symbolically(const MatchedMatrix& matched, const DirectOptions& options, OrderChoice& choice);

}  // namespace lacuna::detail
