// Python checks the types of the arguments.
#include <nanobind/stl/string.h>

#include <lacuna/distributed/cluster_solver.hpp>

#include "core/array/array_state.hpp"
#include "python/native/common/handles.hpp"
#include "python/native/kernels/module.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::python {

void bind_cluster_solver(nanobind::module_& module) {
  using detail::ArrayHandle;
  using detail::FieldHandle;
  using Solver = detail::ClusterSolverHandle;
  const nanobind::call_guard<nanobind::gil_scoped_release> without_gil;
  const auto make = [](Solver* self, const BasicCluster& cluster, KrylovMethod method, bool constant_null_space,
                       const std::string& options_prefix) {
    new (self) Solver(detail::Internals::of(cluster), {method, constant_null_space, options_prefix});
  };
  const auto prepare_cells = [](Solver& self, const MatrixBuilderHandle& builder, const FieldHandle& numbers) {
    self.prepare(builder.log, numbers);
  };
  const auto prepare_rows = [](Solver& self, const MatrixBuilderHandle& builder, int own_rows) {
    self.prepare(builder.log, own_rows);
  };
  const auto solve_fields = [](Solver& self, const FieldHandle& x, const FieldHandle& b,
                               const IterationOptions& options) {
    return self.solve(x, b, x.tree()->structure().fields[x.index].element, options);
  };
  const auto solve_arrays = [](Solver& self, const ArrayHandle& x, const ArrayHandle& b,
                               const IterationOptions& options) {
    return self.solve(x, b, x.layout().members.front().type, options);
  };
  nanobind::class_<Solver>(module, "ClusterSolver")
      .def("__init__", make)
      .def("prepare", prepare_cells, without_gil)
      .def("prepare", prepare_rows, without_gil)
      .def("solve", solve_fields, without_gil)
      .def("solve", solve_arrays, without_gil);
}

}  // namespace lacuna::python
