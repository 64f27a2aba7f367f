lacuna_folder(numerics
  check_gradients.cpp jacobian.cpp random.cpp sampling.cpp
  arrays/order_by_cell.cpp arrays/order_by_key.cpp arrays/permute.cpp arrays/radix_sort.cpp arrays/reorder_on_gpu.cpp
  arrays/scan.cpp arrays/scan_on_gpu.cpp
  decompositions/decompositions.cpp
  differences/assemble.cpp differences/captures.cpp differences/discretize.cpp differences/evaluate.cpp
  differences/formula.cpp differences/linear_form.cpp differences/scheme.cpp differences/source.cpp
  differences/stencil.cpp
  energy/connectivity.cpp energy/energy_handle.cpp energy/energy_state.cpp energy/pattern.cpp energy/projection.cpp
  energy/projection_on_host.cpp energy/term.cpp energy/used_loads.cpp energy/gpu/lists.cpp
  newton/bodies.cpp newton/carry.cpp newton/convergence.cpp newton/flat_saddle.cpp newton/hidden_force.cpp
  newton/line_search.cpp
  newton/minimize.cpp newton/motions.cpp newton/negative_curvature.cpp newton/newton.cpp newton/step_finder.cpp
  newton/step_solver.cpp newton/stragglers.cpp newton/trial.cpp newton/vectors.cpp
  optimize/adam.cpp optimize/confirmation.cpp optimize/curvature.cpp optimize/lbfgs.cpp optimize/line_search.cpp
  optimize/objective.cpp optimize/optimize.cpp optimize/probe.cpp optimize/quasi_newton.cpp optimize/walk.cpp
  krylov/field_engine.cpp krylov/field_workspace.cpp
  expressions/accumulate.cpp expressions/closeness.cpp expressions/field_leaf.cpp expressions/fields.cpp expressions/interior_source.cpp
  expressions/fusion.cpp expressions/lazy.cpp expressions/moves.cpp expressions/reductions.cpp
  multigrid/aggregates.cpp multigrid/hierarchy.cpp multigrid/equation.cpp multigrid/pockets.cpp multigrid/poisson.cpp
  multigrid/poisson_system.cpp multigrid/small_levels.cpp)
# Square roots are vectorized only if they need not set errno. No vector is passed to another file.
set_source_files_properties(energy/projection_on_host.cpp PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-Wno-psabi")
lacuna_embed_ptx(lacuna_numerics lacuna_array_reorder_ptx arrays/reorder.cu)
lacuna_embed_ptx(lacuna_numerics lacuna_array_scan_ptx arrays/scan.cu)
lacuna_embed_ptx(lacuna_numerics lacuna_energy_lists_ptx energy/gpu/routines.cu)
lacuna_embed_ptx(lacuna_numerics lacuna_small_cycle_ptx multigrid/small_cycle.cu)
