// The multifrontal method (Duff and Reid, 1983). Each supernode has a dense front, which sums its own entries of the
// matrix and what its children pass up. It eliminates the columns that it stably can, and passes up the rest.
#pragma once

#include "solvers/direct/backend.hpp"
#include "solvers/direct/dense/pivot_search.hpp"
#include "solvers/direct/native/front_memory.hpp"
#include "solvers/direct/native/plan.hpp"

namespace lacuna::detail {

/// Before pivoting, a front has the rows that its children delayed, then its supernode's rows, then its border.
template <class T>
struct Front {
  Panel<T> panel;
  int eliminated = 0;
  int first_in_parent = 0;  ///< Where its delayed rows are in its parent.
  Buffer<T> larger_panel;   ///< Used in place of the planned storage, if children delayed anything.
  // Places in the room of a solve, for one right-hand side.
  std::int64_t first_step = 0;      ///< Of its eliminated rows, which wait there between the two substitutions.
  std::int64_t first_in_solve = 0;  ///< Of all its rows, while it or one of its children is being worked on.

  [[nodiscard]] int delayed() const { return panel.width - eliminated; }
};

/// A factorization, finished or in progress.
template <class T>
struct Fronts {
  const Plan& plan;
  Kernels<T> kernels;
  std::unique_ptr<FrontMemory<T>> memory;
  Buffer<T> storage{};
  std::vector<Front<T>> fronts{};
  std::int64_t rows_in_solve = 0;

  /// How many rows the children of a front delayed.
  [[nodiscard]] int received(int index) const { return fronts[index].panel.width - plan.node(index).width; }

  /// Calls `visit(row of the child, row of its parent)` for each row that a child did not eliminate.
  template <class Visit>
  void for_each_passed_row(int child, const Visit& visit) const {
    const Front<T>& front = fronts[child];
    for (int k = 0; k < front.delayed(); ++k) visit(front.eliminated + k, front.first_in_parent + k);
    const int shift = received(plan.node(child).parent);
    int row = front.panel.width;
    for (const int above : plan.rows_in_parent(child)) visit(row++, above + shift);
  }
};

/// A function that fills `fronts`, whose storage is allocated, from any matrix on the analyzed pattern. The pivots'
/// sign leaves out the permutations of the analysis.
template <class T>
std::function<Pivots(const ScaledMatrix&)> make_front_factorizer(ContextState& context, Fronts<T>& fronts,
                                                                 const PivotRule& rule);

/// Call this after each factorization.
template <class T>
void lay_out_solves(Fronts<T>& factor);

/// Fewer right-hand sides than this are not worth padding to a block.
inline constexpr int least_for_blocks = 4;

/// A solve with some whole trees of a factor.
struct FrontSolve {
  Side side;
  Columns<double> b;
  Columns<double> x;  ///< May be b.
  double* room;       ///< For `rows_in_solve` rows of `padded_count` numbers.
  Range nodes;
  const Schedule* schedule;  ///< Of those nodes, or null.

  static std::int64_t padded_count(std::int64_t count) {
    return count < least_for_blocks ? count : round_up(count, block_lanes);
  }
};

template <class T>
void solve_fronts(ContextState& context, const Fronts<T>& fronts, const FrontSolve& solve);

template <class T>
Triangles unpack_fronts(const std::shared_ptr<ContextState>& context, const Fronts<T>& fronts, int side_count);

}  // namespace lacuna::detail
