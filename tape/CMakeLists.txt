lacuna_folder(tape
  backward_pass.cpp blocks.cpp differentiation.cpp for_numerics.cpp foreign_work.cpp forward_pass.cpp forward_run.cpp
  gradient_owners.cpp seed_coverage.cpp tangent_seeds.cpp
  hand_adjoint.cpp inspection.cpp listing.cpp non_finite_search.cpp path.cpp tape.cpp tape_state.cpp ties.cpp
  open_scopes.cpp range.cpp stored_values.cpp touching_ties.cpp
  checkpoints/checkpoint.cpp checkpoints/loop_state.cpp
  data/borrowed_watch.cpp data/datum.cpp data/erased_kernels.cpp data/erased_reductions.cpp data/flattening.cpp
  data/history.cpp data/patch.cpp data/slabs.cpp
  data/snapshot.cpp data/spare_tree.cpp
  kernels/derived_kernels.cpp kernels/written_ranges.cpp
  ranks/parameters.cpp ranks/rank_parts.cpp ranks/ranks.cpp ranks/stage_flow.cpp
  steps/blind_steps.cpp steps/host_step.cpp steps/launch_step.cpp steps/launch_step_forward.cpp steps/rule_step.cpp)
target_include_directories(lacuna_tape SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
