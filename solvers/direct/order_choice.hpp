// How Ordering::automatic chooses. Everything here counts work and not time, so that a run can be repeated.
#pragma once

#include <functional>
#include <optional>

#include "solvers/direct/symbolic.hpp"

namespace lacuna::detail {

/// The orders of one solver since its last `analyze`.
///
/// Minimum degree is quick to find. Nested dissection is tried once the factorizations have had enough work to repay
/// it. When the pattern changes a little, as with contacts, the last order is updated, until the work that the updates
/// have added would have paid for a fresh one.
class OrderChoice {
 public:
  struct Chosen {
    EliminationTree tree;
    Ordering ordering;
  };
  using TreeOf = std::function<EliminationTree(std::vector<int> order)>;

  /// `symbolic` has its graph and its blocks, and no order yet.
  Chosen choose(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of);

  /// Call this with each finished analysis, and the next with each factorization.
  void note_analysis(std::shared_ptr<const Symbolic> symbolic);
  void note_factorization(const Symbolic& symbolic);

  /// Whether the next factorization should wait for a new analysis of the same pattern.
  [[nodiscard]] bool is_due() const;

 private:
  [[nodiscard]] bool may_try_dissection() const;
  [[nodiscard]] double cost_of_fresh_order() const;
  [[nodiscard]] std::optional<Chosen> update(const Symbolic& symbolic, const TreeOf& tree_of) const;
  Chosen dissect(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of);
  Chosen choose_afresh(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of);

  std::shared_ptr<const Symbolic> fresh_;  // the last analysis that was not an update
  bool has_tried_dissection_ = false;
  double flops_ = 0;
  double excess_flops_ = 0;  // over those of `fresh_`, since it was made
};

}  // namespace lacuna::detail
