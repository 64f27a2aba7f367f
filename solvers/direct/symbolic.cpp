#include "solvers/direct/symbolic.hpp"

#include "solvers/direct/pairing.hpp"
#include "solvers/ordering/matching.hpp"
#include "solvers/ordering/orderings.hpp"

namespace lacuna::detail {
namespace {

/// METIS takes about as long for each edge as a factorization takes for this many operations. With fewer operations an
/// edge, METIS would pay for itself only after many factorizations.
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

/// Replaces the tree by the one from METIS, if running METIS is worth its cost and its tree is better.
bool try_metis(ContextState& context, const Graph& graph, Factorization method, EliminationTree& tree) {
  const double flops = tree.flops * (method == Factorization::lu ? 2 : 1);
  if (flops <= metis_flops_an_edge * static_cast<double>(graph.edges->size())) return false;
  EliminationTree other = elimination_tree(graph, order_by_metis(context, graph));
  if (other.flops >= tree.flops) return false;
  tree = std::move(other);
  return true;
}

/// For LU: the row to put at each place on the diagonal, or nothing if the rows are best left where they are.
std::vector<int> choose_rows(const Csr<double>& a) {
  if (!equilibrate(a, false).has_weak_diagonal()) return {};
  Matching matching = match_largest_product(a);
  // An incomplete matching says little: the values may be placeholders, and are singular if they are not.
  return matching.is_complete ? std::move(matching.row_of_column) : std::vector<int>();
}

std::shared_ptr<const Pattern> move_rows(const Csr<double>& a, std::span<const int> rows) {
  if (rows.empty()) return a.pattern;
  return make_pattern(*a.context, a.rows(), a.columns(),
                      [&](int row, const auto& emit) { std::ranges::for_each(a.pattern->row(rows[row]), emit); });
}

}  // namespace

Symbolic analyze_symbolically(const Csr<double>& a, const DirectOptions& options) {
  ContextState& context = *a.context;
  const bool is_automatic = options.ordering == Ordering::automatic;
  Symbolic symbolic{.pattern = a.pattern, .ordering = is_automatic ? Ordering::amd : options.ordering};

  const std::vector<int> rows = options.method == Factorization::lu ? choose_rows(a) : std::vector<int>();
  Graph& graph = symbolic.graph = graph_of(context, move_rows(a, rows));
  if (symbolic.ordering == Ordering::amd || symbolic.ordering == Ordering::metis) {
    graph = merge_twins(context, graph);
    if (options.method == Factorization::ldlt) graph = merge_pairs(graph, equilibrate(a, true));
  }
  EliminationTree tree = elimination_tree(graph, find_order(context, symbolic, options));
  if (is_automatic && try_metis(context, graph, options.method, tree)) symbolic.ordering = Ordering::metis;
  symbolic.entries = tree.entries;
  symbolic.flops = tree.flops;
  symbolic.supernodes = amalgamate(tree);

  std::vector<int> order;
  order.reserve(symbolic.size());
  for (const int vertex : symbolic.supernodes.vertices) std::ranges::copy(graph.unknowns[vertex], back_inserter(order));
  symbolic.columns = Permutation(order);
  if (!rows.empty()) std::ranges::transform(order, order.begin(), [&](int column) { return rows[column]; });
  symbolic.rows = Permutation(std::move(order));
  return symbolic;
}

}  // namespace lacuna::detail
