#include <metis.h>

#include <csignal>
#include <cstdlib>
#include <mutex>

#include "solvers/ordering/orderings.hpp"

namespace lacuna::detail {
namespace {

static_assert(std::same_as<idx_t, int>, "METIS must be built with 32-bit indices");

/// METIS reseeds the C library's random numbers and replaces two signal handlers. While this lives, no other call
/// from Lacuna enters METIS; when it dies, the host has its own generator and handlers back.
class MetisTurn {
 public:
  MetisTurn() : lock_(mutex()), host_generator_(initstate(1, generator_.data(), generator_.size())) {
    sigaction(SIGABRT, nullptr, &on_abort_);
    sigaction(SIGTERM, nullptr, &on_terminate_);
  }
  MetisTurn(const MetisTurn&) = delete;
  MetisTurn& operator=(const MetisTurn&) = delete;
  ~MetisTurn() {
    sigaction(SIGABRT, &on_abort_, nullptr);
    sigaction(SIGTERM, &on_terminate_, nullptr);
    setstate(host_generator_);
  }

 private:
  static std::mutex& mutex() {
    static std::mutex instance;
    return instance;
  }

  std::scoped_lock<std::mutex> lock_;
  alignas(std::int32_t) std::array<char, 128> generator_{};
  char* host_generator_;
  struct sigaction on_abort_{};
  struct sigaction on_terminate_{};
};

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
  const MetisTurn turn;
  const int status = METIS_NodeND(&size, offsets.data(), others->mutable_row(0), weights.data(), options.data(),
                                  order.data(), places.data());
  if (status == METIS_ERROR_MEMORY) fail<MemoryError>("METIS ran out of memory on a graph of {} edges", offsets.back());
  if (status != METIS_OK) bug("METIS refused a graph");
  return order;
}

}  // namespace lacuna::detail
