#include <amd.h>
#include <colamd.h>

#include "solvers/ordering/orderings.hpp"
#include "solvers/ordering/without_fill.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// Appends to `order` the vertices that it lacks. AMD's usual entry would first check the graph and add it to its
/// transpose, neither of which a Graph needs.
void complete_by_amd(const Pattern& edges, std::vector<int>& order) {
  std::vector<int> number(edges.rows());  // among the vertices that are left, or -1
  for (const int vertex : order) number[vertex] = -1;
  std::vector<int> left;
  left.reserve(number.size() - order.size());
  for (int vertex = 0; vertex < edges.rows(); ++vertex) {
    if (number[vertex] < 0) continue;
    number[vertex] = static_cast<int>(left.size());
    left.push_back(vertex);
  }

  enum List { starts, lengths, sizes, next, last, heads, elements, degrees, marks, neighbors };
  const std::int64_t size = std::ssize(left);
  const std::int64_t room = edges.size() + edges.size() / 5 + size;  // AMD's own choice
  if (room > INT_MAX) fail("a graph of {} edges is too large for AMD; use Ordering::dissection", edges.size());
  const auto work = std::make_unique_for_overwrite<int[]>(neighbors * size + room);
  const auto list = [&](List which) { return work.get() + which * size; };
  int used = 0;
  for (int own = 0; own < size; ++own) {
    list(starts)[own] = used;
    for (const int other : edges.row(left[own])) {
      list(neighbors)[used] = number[other];
      used += static_cast<int>(number[other] >= 0) & static_cast<int>(number[other] != own);
    }
    list(lengths)[own] = used - list(starts)[own];
  }
  amd_2(static_cast<int>(size), list(starts), list(neighbors), list(lengths), static_cast<int>(room), used, list(sizes),
        list(next), list(last), list(heads), list(elements), list(degrees), list(marks), nullptr, nullptr);
  std::transform(list(last), list(last) + size, std::back_inserter(order), [&](int own) { return left[own]; });
}

}  // namespace

std::vector<int> order_by_amd(const Graph& graph) {
  std::vector<int> order = peel_trees(*graph.edges);
  order.reserve(graph.size());
  if (std::ssize(order) < graph.size()) complete_by_amd(*graph.edges, order);
  return order;
}

std::vector<int> order_by_colamd(ContextState& context, const Pattern& pattern) {
  const auto columns = transpose(context, pattern);
  std::vector<int> offsets_then_order = narrow_offsets(*columns);
  const std::size_t room = colamd_recommended(offsets_then_order.back(), pattern.rows(), pattern.columns());
  if (room == 0 || room > INT_MAX) fail("a matrix of {} entries is too large for COLAMD", pattern.size());
  Buffer<int> work(context.memory(), static_cast<std::int64_t>(room), "COLAMD");
  std::copy_n(columns->indices(), columns->size(), work.begin());
  std::array<int, COLAMD_STATS> statistics{};
  if (colamd(pattern.rows(), pattern.columns(), static_cast<int>(room), work.data(), offsets_then_order.data(), nullptr,
             statistics.data()) == 0) {
    bug("COLAMD refused a pattern");
  }
  offsets_then_order.pop_back();
  return offsets_then_order;
}

}  // namespace lacuna::detail
