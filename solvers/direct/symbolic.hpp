// The symbolic analysis, which every method and back end shares and none changes.
#pragma once

#include <vector>

#include <lacuna/solvers/direct_options.hpp>

#include "solvers/direct/supernodes.hpp"
#include "sparse/storage/csr.hpp"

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

  /// The graph of the pattern, after its rows are moved and it is made symmetric.
  Graph graph;
  Supernodes supernodes;
  std::int64_t entries = 0;  ///< Of L, without the zeros that pad supernodes.
  double flops = 0;          ///< Of a Cholesky factorization.

  [[nodiscard]] int size() const { return pattern->rows(); }
};

/// `a` is square, with a block size of 1. LDLT and LU take hints from its values, but the analysis suits any values.
Symbolic analyze_symbolically(const Csr<double>& a, const DirectOptions& options);

}  // namespace lacuna::detail
