#include <lacuna/distributed/cluster.hpp>

#include "core/fail.hpp"
#include "core/recorder.hpp"
#include "core/tracing.hpp"
#include "distributed/blocks/cluster_state.hpp"
#include "distributed/operation.hpp"
#include "distributed/sums.hpp"

namespace lacuna {
namespace detail {

using namespace distributed;

namespace {

Partial::Map summing(const std::shared_ptr<ClusterState>& cluster) {
  return [cluster](const ArrayHandle& own) { return sum_over_ranks(cluster->ranks, own); };
}

/// Gives the array, or a copy if it is a view.
ArrayHandle operand_of(ClusterState& cluster, std::string_view name, const ArrayHandle& array) {
  require_host(name);
  require_same_context(*cluster.context, *array.owner()->context(), "a Cluster and an array");
  for (const Member& member : array.layout().members) {
    if (!is_float(member.type.scalar)) fail("{} takes floats, and {} holds other numbers", name, array.describe());
  }
  return array.whole();
}

}  // namespace

ClusterHandle::ClusterHandle(Context& context, std::unique_ptr<Transport> transport)
    : state_(std::make_shared<ClusterState>(ClusterState{Internals::of(context), Communicator(std::move(transport))})),
      exceptions_in_flight_(std::uncaught_exceptions()) {
  begin_operation(*state_, "Cluster's constructor", [&](Fingerprint&) {
    if (context.device() != Device::cpu)
      fail("a CUDA context cannot be part of a Cluster; give each rank a CPU context");
  });
  introduce_to_tapes(state_);
}

ClusterHandle::~ClusterHandle() { state_->ranks.leave(std::uncaught_exceptions() > exceptions_in_flight_); }

int ClusterHandle::rank() const { return state_->ranks.rank(); }
int ClusterHandle::size() const { return state_->ranks.size(); }

void ClusterHandle::gather(ScalarType type, const void* own, void* all) const {
  begin_operation(*state_, "Cluster::gather",
                  [&](Fingerprint& fingerprint) { fingerprint.add(static_cast<int>(type)); });
  auto* next = static_cast<std::byte*>(all);
  for (const Packet& number :
       state_->ranks.gather({static_cast<const std::byte*>(own), static_cast<std::size_t>(size_of(type))}))
    next = std::ranges::copy(number, next).out;
}

/// A tape sees two steps. Going backward, it first makes the gradient of the result whole. That is then the gradient
/// of each rank's term.
ArrayHandle ClusterHandle::sum(const ArrayHandle& array) const {
  ArrayHandle own;
  state_->ranks.attempt([&] { own = operand_of(*state_, "Cluster::sum", array); });
  state_->ranks.begin("Cluster::sum");
  ArrayHandle total = sum_over_ranks(state_->ranks, own);
  note_rule(
      {"Cluster::sum", total.shared(), {{.input = own.shared(), .forward = summing(state_)}}, {}, RankFlow::divided});
  if (!is_differentiating()) return total;
  ArrayHandle common = array_like(total, total.extents(), elements_of(total.get()));
  note_rule({"Cluster::sum", common.shared(), {{.input = total.shared()}}, {}, RankFlow::common});
  return common;
}

ArrayHandle ClusterHandle::share(const ArrayHandle& array) const {
  ArrayHandle common;
  ArrayHandle copy;
  begin_operation(*state_, "Cluster::share", [&](Fingerprint& fingerprint) {
    common = operand_of(*state_, "Cluster::share", array);
    fingerprint.add(common.extents()).add_bytes(packet_of<double>(floats_of(common.get())));
    copy = array_like(common, common.extents(), elements_of(common.get()));
  });
  note_rule({"Cluster::share", copy.shared(), {{.input = common.shared()}}, {}, RankFlow::shared});
  return copy;
}

void ClusterHandle::together(const std::function<void()>& body) const {
  state_->ranks.attempt(body);
  state_->ranks.begin("the end of Cluster::together");
}

}  // namespace detail

BasicCluster::BasicCluster(Context& context, std::unique_ptr<detail::distributed::Transport>&& transport)
    : state_(context, std::move(transport)) {}

}  // namespace lacuna
