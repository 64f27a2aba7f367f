#include <metis.h>

#include <mutex>

#include "core/platform/process.hpp"
#include "solvers/ordering/orderings.hpp"

namespace lacuna::detail {
namespace {

static_assert(std::same_as<idx_t, int>, "METIS must be built with 32-bit indices");

/// METIS changes state of the whole process, so only one call from Lacuna may be inside it.
std::mutex metis_mutex;

}  // namespace

std::vector<int> order_by_metis(const Graph& graph) {
  int size = graph.size();
  WeightedGraph weighted = to_weighted(graph);
  std::vector<int> order = identity_order(size);
  if (weighted.neighbors.empty()) return order;

  std::array<int, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_COMPRESS] = 0;  // twins are merged already
  std::vector<int> places(size);
  const std::scoped_lock lock(metis_mutex);
  const ProcessStateGuard guard;
  const int status = METIS_NodeND(&size, weighted.starts.data(), weighted.neighbors.data(), weighted.weights.data(),
                                  options.data(), order.data(), places.data());
  if (status == METIS_ERROR_MEMORY)
    fail<MemoryError>("METIS ran out of memory on a graph of {} edges", weighted.starts.back());
  if (status != METIS_OK) bug("METIS refused a graph");
  return order;
}

}  // namespace lacuna::detail
