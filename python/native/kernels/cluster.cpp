// Clusters. Python checks the types of the arguments, and decides when a rank leaves.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <thread>

#include <lacuna/distributed/cluster.hpp>

#include "distributed/operation.hpp"
#include "distributed/ranks/carried_error.hpp"
#include "python/native/kernels/module.hpp"
#include "python/native/kernels/mpi4py_transport.hpp"

namespace lacuna::python {
namespace {

namespace nb = nanobind;
namespace distributed = detail::distributed;
using detail::ArrayHandle;
using detail::FieldHandle;
using detail::NodeHandle;
using detail::TreeHandle;
using distributed::ErrorClass;

const detail::ClusterHandle& handle_of(const BasicCluster& cluster) { return detail::Internals::of(cluster); }
distributed::Communicator& ranks_of(const BasicCluster& cluster) { return handle_of(cluster).state()->ranks; }

void make_cluster(BasicCluster* self, Context& context, nb::handle communicator) {
  new (self) BasicCluster(context, make_mpi4py_transport(communicator));
}

/// Throws UsageError unless all ranks have come to this operation.
void meet(const BasicCluster& cluster, const std::string& operation) {
  distributed::begin_operation(*handle_of(cluster).state(), operation, [](distributed::Fingerprint&) {});
}

/// Another rank may be waiting in any of the clusters, so this one waits in all at once.
void leave_at_once(const std::vector<BasicCluster*>& clusters, bool has_failed) {
  std::vector<std::jthread> threads;
  threads.reserve(clusters.size());
  for (const BasicCluster* cluster : clusters) threads.emplace_back([=] { ranks_of(*cluster).leave(has_failed); });
}

/// Python may hold on to a tree for longer on one rank than on another. Once any rank has lost a tree, none can use it
/// again, so it no longer moves with the trees that are divided alike.
void forget_lost_trees(const TreeHandle& tree, const std::string& operation) {
  const distributed::Part* const part = distributed::part_of(tree.storage(operation));
  if (part == nullptr) return;
  distributed::begin_operation(*part->cluster(), operation,
                               [&](distributed::Fingerprint& fingerprint) { fingerprint.add(part->number()); });
  const distributed::Parts trees = part->division()->trees();
  distributed::Packet own;
  for (const auto& each : trees) distributed::append(own, each->number());
  for (const distributed::Packet& packet : part->ranks().gather(own)) {
    const std::vector<int> alive = distributed::values_of<int>(packet);
    for (const auto& each : trees) {
      if (std::ranges::count(alive, each->number()) == 0) part->division()->remove(each);
    }
  }
}

/// A `with` block of Cluster.together.
class Together {
 public:
  explicit Together(const BasicCluster& cluster) : cluster_(cluster), earlier_(ranks_of(cluster).agreed_error()) {}

  /// Takes the exception that ended the block, if any.
  void end(std::optional<ErrorClass> error, const std::string& message) const {
    ranks_of(cluster_).require_own_thread("Cluster.together");
    if (error && is_on_all_ranks(*error, message)) return;
    cluster_.together([&] {
      if (error) std::rethrow_exception(distributed::rebuild(*error, message));
    });
  }

 private:
  /// If so, the ranks are in step already, and some may have ended the block. An exception loses its identity on the
  /// way through Python, so it is known by its message.
  [[nodiscard]] bool is_on_all_ranks(ErrorClass error, const std::string& message) const {
    const std::exception_ptr& agreed = ranks_of(cluster_).agreed_error();
    if (agreed == earlier_) return false;
    try {
      std::rethrow_exception(agreed);
    } catch (const Error& caught) {
      return message == caught.what();
    } catch (const nb::python_error&) {  // of a callback or a signal handler on this rank
      return error == ErrorClass::foreign;
    }
  }

  const BasicCluster& cluster_;
  std::exception_ptr earlier_;
};

/// A member of ClusterHandle, as a function of the cluster.
template <class Result, class... Arguments>
auto of_cluster(Result (detail::ClusterHandle::*member)(Arguments...) const) {
  return [member](const BasicCluster& self, Arguments... arguments) { return (handle_of(self).*member)(arguments...); };
}

void bind_together(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<ErrorClass>(module, "ErrorClass")
      .value("UsageError", ErrorClass::usage)
      .value("KernelError", ErrorClass::kernel)
      .value("MemoryError", ErrorClass::memory)
      .value("FileError", ErrorClass::file)
      .value("NumericalError", ErrorClass::numerical)
      .value("InternalError", ErrorClass::internal)
      .value("Error", ErrorClass::foreign);
  nb::class_<Together>(module, "Together")
      .def(nb::init<const BasicCluster&>(), nb::keep_alive<1, 2>())
      .def("end", &Together::end, "error"_a.none(), "message"_a, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace

void bind_cluster(nb::module_& module) {
  using detail::ClusterHandle;
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  const auto rank_of = [](const BasicCluster& self, const NodeHandle& node, const std::vector<int>& cell) {
    return handle_of(self).rank_of(node, cell);
  };
  const auto migrate = [](const BasicCluster& self, const NodeHandle& node, double cell_size,
                          const std::vector<double>& origin, const std::vector<ArrayHandle>& arrays) {
    return handle_of(self).migrate(node, {cell_size, origin, {}}, arrays);
  };
  const auto leave = [](const BasicCluster& self, bool has_failed) { ranks_of(self).leave(has_failed); };
  const auto lack_petsc = [](const BasicCluster& self, const std::string& remedy) {
    handle_of(self).state()->way_to_petsc = remedy;
  };
  nb::class_<BasicCluster>(module, "Cluster")
      .def("__init__", make_cluster)
      .def_prop_ro("rank", &BasicCluster::rank)
      .def_prop_ro("size", &BasicCluster::size)
      .def("distribute", of_cluster(&ClusterHandle::distribute), without_gil)
      .def("rebalance", of_cluster<void, const TreeHandle&>(&ClusterHandle::rebalance), without_gil)
      .def("rebalance", of_cluster<void, const FieldHandle&>(&ClusterHandle::rebalance), without_gil)
      .def("rank_of", rank_of)
      .def("migrate", migrate, without_gil)
      .def("sum", of_cluster(&ClusterHandle::sum), without_gil)
      .def("share", of_cluster(&ClusterHandle::share), without_gil)
      .def("lack_petsc", lack_petsc)
      .def("meet", meet, without_gil)
      .def("leave", leave, without_gil);
  module.def("leave_at_once", leave_at_once, without_gil);
  module.def("forget_lost_trees", forget_lost_trees, without_gil);
  bind_together(module);
}

}  // namespace lacuna::python
