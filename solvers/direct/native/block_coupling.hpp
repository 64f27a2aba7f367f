#pragma once

#include <functional>

#include "solvers/direct/native/fronts.hpp"

namespace lacuna::detail {

/// Solves with a block triangular matrix whose diagonal blocks have been factorized as a forest of fronts.
class BlockCoupling {
 public:
  BlockCoupling(const Plan& plan, ContextState& context);

  /// Copies the entries that lie outside the diagonal blocks.
  void load(const ScaledMatrix& matrix);

  /// `solve.b` is overwritten, and must be apart from `solve.x`. Calls `solve_block` with each block's part of `solve`.
  void substitute(FrontSolve solve, const std::function<void(const FrontSolve&)>& solve_block) const;

 private:
  struct Block {
    Range nodes;
    std::unique_ptr<Schedule> schedule;  ///< Only for a large block.
  };

  template <class Visit>
  void for_each_entry(int block, const Visit& visit) const;

  const Symbolic& symbolic_;
  std::vector<Block> blocks_;
  Csr<double> entries_;  // a row for each position, with the matrix's own columns
};

}  // namespace lacuna::detail
