#include <amd.h>
#include <colamd.h>

#include "solvers/ordering/orderings.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {

std::vector<int> order_by_amd(const Graph& graph) {
  std::vector<int> order(graph.size());
  if (order.empty()) return order;
  const std::vector<int> offsets = narrow_offsets(*graph.edges);
  const int status = amd_order(graph.size(), offsets.data(), graph.edges->indices(), order.data(), nullptr, nullptr);
  if (status == AMD_OUT_OF_MEMORY) fail<MemoryError>("AMD ran out of memory on a graph of {} edges", offsets.back());
  if (status != AMD_OK) bug("AMD refused a graph");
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
