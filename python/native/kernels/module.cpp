#include "python/native/kernels/module.hpp"

NB_MODULE(_kernels, module) {
  using namespace lacuna::python;
  module.import_("lacuna_sim._core");  // which binds types that are used here
  bind_layout(module);
  bind_field(module);
  bind_expressions(module);
  bind_rearranging(module);
  bind_builder(module);
  bind_inputs(module);
  bind_traced_call(module);
  bind_stencil_steps(module);
  bind_stencil(module);
  bind_graph(module);
  bind_tape(module);
  bind_optimize(module);
  bind_profile(module);
  bind_field_solvers(module);
  bind_energy(module);
  bind_contact(module);
  bind_searches(module);
  bind_level_sets(module);
  bind_cluster(module);
  bind_cluster_solver(module);
}
