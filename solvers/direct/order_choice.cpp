#include "solvers/direct/order_choice.hpp"

#include "solvers/direct/update_order.hpp"
#include "solvers/ordering/orderings.hpp"

namespace lacuna::detail {
namespace {

// An ordering takes about as long for each edge of the graph as a factorization takes for this many operations.
constexpr double amd_flops_an_edge = 1'500;
constexpr double dissection_flops_an_edge = 8'000;

// The share of the work that dissection is counted on to save. A graph on which minimum degree leaves much work for
// each edge is like a solid, where it saves most.
constexpr double saving_on_solids = 0.33;
constexpr double saving_on_others = 0.08;

/// With less work than this in a factorization, its flops say little about its time.
constexpr double least_flops = 1e8;

double edges_of(const Symbolic& symbolic) { return static_cast<double>(symbolic.graph.edges->size()); }

}  // namespace

OrderChoice::Chosen OrderChoice::choose(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of) {
  constexpr int least_for_updates = 1000;
  const bool may_update = fresh_ && symbolic.size() >= least_for_updates && symbolic.block_count() == 1 &&
                          fresh_->block_count() == 1 && !is_due();
  if (const auto order = may_update ? update_order(symbolic.graph, *fresh_) : std::nullopt) {
    EliminationTree tree = tree_of(*order);
    const double excess = symbolic.sides * (tree.flops - fresh_->flops);
    if (excess_flops_ + excess <= cost_of_fresh_order()) return {std::move(tree), fresh_->ordering};
  }
  Chosen chosen = choose_afresh(context, symbolic, tree_of);
  fresh_.reset();
  excess_flops_ = 0;
  return chosen;
}

OrderChoice::Chosen OrderChoice::choose_afresh(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of) {
  const Graph& graph = symbolic.graph;
  const auto dissect = [&] {
    has_tried_dissection_ = true;
    return Chosen{tree_of(order_by_dissection(context, graph)), Ordering::dissection};
  };
  // A small graph is a single leaf, whose order is better than minimum degree and as quick to find.
  if (graph.size() <= largest_leaf || (fresh_ && fresh_->ordering == Ordering::dissection)) {
    return dissect();
  }
  Chosen by_degree{tree_of(order_by_amd(graph)), Ordering::amd};
  const double saving = saving_on_solids * symbolic.sides * by_degree.tree.flops;
  if (saving < dissection_flops_an_edge * edges_of(symbolic) && !(fresh_ && is_dissection_due())) return by_degree;
  Chosen dissected = dissect();
  return dissected.tree.flops < by_degree.tree.flops ? std::move(dissected) : std::move(by_degree);
}

void OrderChoice::note_analysis(std::shared_ptr<const Symbolic> symbolic) {
  if (!fresh_) fresh_ = std::move(symbolic);
}

void OrderChoice::note_factorization(const Symbolic& symbolic) {
  flops_ += symbolic.sides * symbolic.flops;
  excess_flops_ += symbolic.sides * std::max(symbolic.flops - fresh_->flops, 0.0);
}

bool OrderChoice::is_due() const { return is_dissection_due() || excess_flops_ > cost_of_fresh_order(); }

bool OrderChoice::is_dissection_due() const {
  return !has_tried_dissection_ && fresh_->flops >= least_flops &&
         saving_on_others * flops_ >= dissection_flops_an_edge * edges_of(*fresh_);
}

double OrderChoice::cost_of_fresh_order() const {
  return (fresh_->ordering == Ordering::dissection ? dissection_flops_an_edge : amd_flops_an_edge) * edges_of(*fresh_);
}

}  // namespace lacuna::detail
