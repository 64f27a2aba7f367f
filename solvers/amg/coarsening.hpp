// The steps from one level to the next in smoothed aggregation (Vanek, Mandel and Brezina, 1996).
//
// Every level is first scaled so that its diagonal blocks are the identity. No later step then depends on the units of
// an unknown or on the stiffness of a material, the smoother needs no diagonal, and the entries fit in `float`.
#pragma once

#include <optional>

#include "solvers/amg/block_matrix.hpp"

namespace lacuna::detail::amg {

/// A symmetric matrix A and its near null space B, which has a block for each node with a column for each mode.
struct Problem {
  BlockMatrix<double> a;
  Blocks<double> modes;
};

/// Replaces A by S^T A S and B by S^-1 B, where S is block diagonal and S^T A S has identities on its diagonal. The
/// pattern must hold the diagonal. Returns S, or nothing if a diagonal block shows that A is not semidefinite.
///
/// The diagonal is first raised by the fraction `noise`, so that rounding cannot make a singular matrix indefinite. A
/// pivot counts as negative only against `unit`, or against its own diagonal entry if that is larger.
std::optional<Blocks<double>> normalize_diagonal(ContextState& context, Problem& problem, double noise, double unit);

/// Zeroes the modes at unknowns that their diagonal alone decides, such as fixed ones. The smoother solves for those.
void drop_decided_unknowns(ContextState& context, Problem& problem);

/// How strongly the nodes are coupled.
struct Couplings {
  /// For each slot of A, the norm of its block. It is zero on the diagonal, and beside a node that has no modes.
  Buffer<float> strength;
  /// For each node, its largest strength.
  Buffer<float> strongest;
  /// For each node, the norm of its modes. The node j pulls on i in proportion to strength(i, j) weight[j].
  Buffer<double> weight;
};

Couplings measure_couplings(ContextState& context, const Problem& problem);

/// A partition of the nodes that have modes.
struct Aggregates {
  static constexpr int none = -1;

  std::vector<int> of_node;
  int count = 0;
};

Aggregates aggregate(const Pattern& pattern, const Couplings& couplings, double threshold);

struct Prolongation {
  BlockMatrix<double> p;
  /// The modes on the coarse level, which P maps to those of the fine one.
  Blocks<double> modes;
};

/// P = (I - damping A) T, where T holds an orthonormal basis of the modes on each aggregate. A node takes values only
/// from aggregates that pull on it with at least `threshold` times the strongest pull.
Prolongation smooth_prolongation(ContextState& context, const Problem& problem, const Couplings& couplings,
                                 const Aggregates& aggregates, double damping, double threshold);

/// P^T A P, with every diagonal block stored.
BlockMatrix<double> galerkin_product(ContextState& context, const BlockMatrix<double>& a, const BlockMatrix<double>& p);

/// Replaces P by P S, for the S of the coarse level.
void scale_columns(ContextState& context, BlockMatrix<double>& p, const Blocks<double>& scales);

}  // namespace lacuna::detail::amg
