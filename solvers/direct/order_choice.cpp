#include "solvers/direct/order_choice.hpp"

#include "solvers/direct/update_order.hpp"
#include "solvers/ordering/orderings.hpp"
#include "solvers/ordering/without_fill.hpp"

namespace lacuna::detail {
namespace {

// An ordering takes about as long for each edge of the graph as a factorization takes for this many operations.
constexpr double amd_flops_an_edge = 1'500;
constexpr double dissection_flops_an_edge = 5'500;
constexpr double analysis_flops_an_edge = 2'500;  // apart from its ordering

// The share of the work that dissection is counted on to save. A graph on which minimum degree leaves much work for
// each edge is like a solid, where it saves most.
constexpr double saving_on_solids = 0.25;
constexpr double saving_on_others = 0.08;

/// With less work than this in a factorization, its flops say little about its time.
constexpr double least_flops = 1e8;

double edges_of(const Symbolic& symbolic) { return static_cast<double>(symbolic.graph.edges->size()); }

}  // namespace

OrderChoice::Chosen OrderChoice::choose(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of) {
  std::optional<Chosen> chosen;
  // A pattern that has changed will change again. Minimum degree's tree takes updates badly, and separators take them
  // well.
  if (fresh_ && may_try_dissection()) {
    chosen = dissect(context, symbolic, tree_of);
    if (chosen->tree.flops >= fresh_->flops) chosen.reset();
  }
  if (!chosen) {
    if (std::optional<Chosen> updated = update(symbolic, tree_of)) return *std::move(updated);
    chosen = choose_afresh(context, symbolic, tree_of);
  }
  fresh_.reset();
  excess_flops_ = 0;
  return *std::move(chosen);
}

std::optional<OrderChoice::Chosen> OrderChoice::update(const Symbolic& symbolic, const TreeOf& tree_of) const {
  constexpr int least_unknowns = 1000;
  if (!fresh_ || symbolic.size() < least_unknowns || symbolic.block_count() > 1 || fresh_->block_count() > 1) return {};
  if (excess_flops_ > cost_of_fresh_order()) return {};
  std::optional<std::vector<int>> order = update_order(symbolic.graph, *fresh_);
  if (!order) return {};
  EliminationTree tree = tree_of(*std::move(order));
  if (excess_flops_ + symbolic.sides * (tree.flops - fresh_->flops) > cost_of_fresh_order()) return {};
  return Chosen{std::move(tree), fresh_->ordering};
}

OrderChoice::Chosen OrderChoice::dissect(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of) {
  has_tried_dissection_ = true;
  return {tree_of(order_by_dissection(context, symbolic.graph)), Ordering::dissection};
}

OrderChoice::Chosen OrderChoice::choose_afresh(ContextState& context, const Symbolic& symbolic, const TreeOf& tree_of) {
  if (has_no_fill_as_numbered(*symbolic.graph.edges)) {
    return {tree_of(identity_order(symbolic.graph.size())), Ordering::natural};
  }
  // A small graph is a single leaf, whose order is better than minimum degree and as quick to find.
  if (symbolic.graph.size() <= largest_leaf || (fresh_ && fresh_->ordering == Ordering::dissection)) {
    return dissect(context, symbolic, tree_of);
  }
  Chosen by_degree{tree_of(order_by_amd(symbolic.graph)), Ordering::amd};
  const double saving = saving_on_solids * symbolic.sides * by_degree.tree.flops;
  if (saving < dissection_flops_an_edge * edges_of(symbolic)) return by_degree;
  Chosen dissected = dissect(context, symbolic, tree_of);
  return dissected.tree.flops < by_degree.tree.flops ? std::move(dissected) : std::move(by_degree);
}

void OrderChoice::note_analysis(std::shared_ptr<const Symbolic> symbolic) {
  if (!fresh_) fresh_ = std::move(symbolic);
}

void OrderChoice::note_factorization(const Symbolic& symbolic) {
  flops_ += symbolic.sides * symbolic.flops;
  excess_flops_ += symbolic.sides * std::max(symbolic.flops - fresh_->flops, 0.0);
}

bool OrderChoice::is_due() const {
  const double cost_of_dissection = (dissection_flops_an_edge + analysis_flops_an_edge) * edges_of(*fresh_);
  return (may_try_dissection() && saving_on_others * flops_ >= cost_of_dissection) ||
         excess_flops_ > cost_of_fresh_order();
}

bool OrderChoice::may_try_dissection() const { return !has_tried_dissection_ && fresh_->flops >= least_flops; }

double OrderChoice::cost_of_fresh_order() const {
  return (fresh_->ordering == Ordering::dissection ? dissection_flops_an_edge : amd_flops_an_edge) * edges_of(*fresh_);
}

}  // namespace lacuna::detail
