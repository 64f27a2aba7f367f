#include "solvers/direct/symbolic.hpp"

#include "solvers/ordering/orderings.hpp"

namespace lacuna::detail {
namespace {

/// METIS takes about as long for each edge as a factorization takes for this many operations. Below that, the work
/// that it saves would take many factorizations to repay it.
constexpr double metis_flops_an_edge = 40'000;

void require_permutation(std::span<const int> order, int size) {
  if (std::ssize(order) != size) fail("the permutation lists {} unknowns, and the matrix has {}", order.size(), size);
  std::vector<bool> seen(size);
  for (const int unknown : order) {
    if (unknown < 0 || unknown >= size) fail("the permutation lists {}, which is outside [0, {})", unknown, size);
    if (seen[unknown]) fail("the permutation lists {} twice", unknown);
    seen[unknown] = true;
  }
}

std::vector<int> find_order(ContextState& context, const Symbolic& symbolic, const DirectOptions& options) {
  switch (options.ordering) {
    case Ordering::automatic:
    case Ordering::amd: return order_by_amd(symbolic.graph);
    case Ordering::colamd: return order_by_colamd(context, *symbolic.pattern);
    case Ordering::metis: return order_by_metis(context, symbolic.graph);
    case Ordering::natural: return identity_order(symbolic.size());
    case Ordering::given: require_permutation(options.permutation, symbolic.size()); return options.permutation;
  }
  fail("{} is not an Ordering", static_cast<int>(options.ordering));
}

void try_metis(ContextState& context, Symbolic& symbolic, Factorization method) {
  const double flops = symbolic.tree.flops * (method == Factorization::lu ? 2 : 1);
  if (flops <= metis_flops_an_edge * static_cast<double>(symbolic.graph.edges->size())) return;
  EliminationTree tree = elimination_tree(symbolic.graph, order_by_metis(context, symbolic.graph));
  if (tree.flops >= symbolic.tree.flops) return;
  symbolic.tree = std::move(tree);
  symbolic.ordering = Ordering::metis;
}

}  // namespace

Symbolic analyze_symbolically(const Csr<double>& a, const DirectOptions& options) {
  ContextState& context = *a.context;
  const bool is_automatic = options.ordering == Ordering::automatic;
  Symbolic symbolic{.pattern = a.pattern, .ordering = is_automatic ? Ordering::amd : options.ordering};

  symbolic.graph = graph_of(context, a.pattern);
  if (symbolic.ordering == Ordering::amd || symbolic.ordering == Ordering::metis) {
    symbolic.graph = merge_twins(context, symbolic.graph);
  }
  symbolic.tree = elimination_tree(symbolic.graph, find_order(context, symbolic, options));
  if (is_automatic) try_metis(context, symbolic, options.method);

  std::vector<int> order;
  order.reserve(symbolic.size());
  for (const int vertex : symbolic.tree.vertex)
    std::ranges::copy(symbolic.graph.unknowns[vertex], back_inserter(order));
  symbolic.rows = symbolic.columns = Permutation(std::move(order));
  return symbolic;
}

}  // namespace lacuna::detail
