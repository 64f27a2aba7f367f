// The parts of lacuna_sim._kernels.
#pragma once

#include <nanobind/nanobind.h>

namespace lacuna::python {

void bind_builder(nanobind::module_& module);
void bind_cluster(nanobind::module_& module);
void bind_cluster_solver(nanobind::module_& module);
void bind_contact(nanobind::module_& module);
void bind_energy(nanobind::module_& module);
void bind_expressions(nanobind::module_& module);
void bind_field_solvers(nanobind::module_& module);
void bind_field(nanobind::module_& module);
void bind_layout(nanobind::module_& module);
void bind_level_sets(nanobind::module_& module);
void bind_rearranging(nanobind::module_& module);
void bind_graph(nanobind::module_& module);
void bind_inputs(nanobind::module_& module);
void bind_optimize(nanobind::module_& module);
void bind_profile(nanobind::module_& module);
void bind_searches(nanobind::module_& module);
void bind_stencil(nanobind::module_& module);
void bind_stencil_steps(nanobind::module_& module);
void bind_tape(nanobind::module_& module);
void bind_traced_call(nanobind::module_& module);
}  // namespace lacuna::python
