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

std::vector<int> order_by_metis(ContextState& context, const Graph& graph) {
  int size = graph.size();
  const auto others = make_pattern(context, size, size, [&](int vertex, const auto& emit) {
    for (const int other : graph.edges->row(vertex)) {
      if (other != vertex) emit(other);
    }
  });
  std::vector<int> order = identity_order(size);
  if (others->size() == 0) return order;

  std::vector<int> offsets = narrow_offsets(*others);
  std::vector<int> weights(size);
  for (int vertex = 0; vertex < size; ++vertex) weights[vertex] = graph.weight(vertex);
  std::array<int, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_COMPRESS] = 0;  // twins are merged already
  std::vector<int> places(size);
  const std::scoped_lock lock(metis_mutex);
  const ProcessStateGuard guard;
  const int status = METIS_NodeND(&size, offsets.data(), others->mutable_row(0), weights.data(), options.data(),
                                  order.data(), places.data());
  if (status == METIS_ERROR_MEMORY) fail<MemoryError>("METIS ran out of memory on a graph of {} edges", offsets.back());
  if (status != METIS_OK) bug("METIS refused a graph");
  return order;
}

}  // namespace lacuna::detail
