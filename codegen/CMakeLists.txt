find_package(PkgConfig REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(XXHASH REQUIRED libxxhash)
# LLVM's package accepts only an exact minor version.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
llvm_map_components_to_libnames(llvm_libraries bitreader bitwriter linker orcjit passes nativecodegen NVPTX)

lacuna_folder(codegen
  ir/builder.cpp ir/evaluate.cpp ir/interpreter.cpp ir/message.cpp ir/op_table.cpp ir/printer.cpp ir/resources.cpp
  ir/rewriter.cpp ir/simplify.cpp ir/verifier.cpp
  trace/local_derivatives.cpp trace/recording.cpp trace/trace.cpp
  passes/accesses.cpp passes/checked_operation.cpp passes/contention.cpp passes/dead_code.cpp passes/lane_shapes.cpp
  passes/list_lengths.cpp passes/lower.cpp passes/lower_array.cpp passes/lower_field.cpp passes/lower_log.cpp
  passes/lower_range.cpp passes/lower_scatter.cpp passes/lower_sweep.cpp passes/pipeline.cpp passes/promote.cpp
  passes/races.cpp passes/race_checks.cpp passes/race_rehearsal.cpp passes/index_analysis.cpp passes/index_form.cpp
  passes/conditions.cpp passes/contests.cpp passes/index_guards.cpp passes/proof_checks.cpp passes/race_stamps.cpp
  passes/share_loads.cpp passes/sweep_prefetch.cpp passes/tiling.cpp passes/tree_walk.cpp
  passes/assumptions.cpp passes/footprint.cpp passes/gpu_effects.cpp passes/shared_tiles.cpp
  autodiff/activity.cpp autodiff/adjoint.cpp autodiff/adjoint_builder.cpp autodiff/bindings.cpp autodiff/extrema.cpp
  autodiff/guards.cpp autodiff/hazards.cpp autodiff/nudges.cpp autodiff/partials.cpp autodiff/replayer.cpp
  autodiff/reverser.cpp autodiff/stages.cpp autodiff/stencils.cpp autodiff/tangent.cpp
  autodiff/forwarder.cpp autodiff/local_derivatives.cpp autodiff/choices.cpp autodiff/written_ranges.cpp
  autodiff/kinks/find_ties.cpp autodiff/kinks/flatten_branches.cpp autodiff/kinks/jets.cpp autodiff/kinks/kinks.cpp
  autodiff/kinks/settle_ties.cpp
  launch/changes.cpp launch/compiler_thread.cpp launch/derived_kernels.cpp
  launch/race_note_loan.cpp launch/requests.cpp launch/scatter_memory.cpp
  llvm/emit_arithmetic.cpp llvm/emit_control.cpp llvm/emit_memory.cpp llvm/emitter.cpp llvm/jit.cpp llvm/runtime.cpp
  llvm/emit_atomics.cpp llvm/lasting_statics.cpp llvm/disk_cache.cpp llvm/inline_math.cpp
  llvm/code_generator.cpp llvm/cpu_emitter.cpp llvm/gpu_emitter.cpp llvm/gpu_totals.cpp llvm/ptx_compiler.cpp
  launch/executor.cpp launch/kernel_cache.cpp launch/launch.cpp launch/profiler.cpp
  launch/graph.cpp launch/graph_parameters.cpp launch/graph_recorder.cpp launch/recorded_launch.cpp
  launch/fault_names.cpp launch/gpu_executor.cpp launch/gpu_faults.cpp launch/gpu_log.cpp launch/gpu_undo.cpp
  launch/inputs.cpp
  tape/backward_pass.cpp tape/blocks.cpp tape/checkpoint.cpp tape/datum.cpp tape/differentiation.cpp
  tape/erased_kernels.cpp tape/forward_run.cpp tape/hand_adjoint.cpp tape/host_step.cpp tape/inspection.cpp
  tape/launch_step.cpp tape/loop_state.cpp tape/path.cpp tape/rule_step.cpp tape/snapshot.cpp tape/tape.cpp
  tape/tape_state.cpp tape/blind_steps.cpp tape/borrowed_watch.cpp tape/foreign_work.cpp tape/gradient_owners.cpp
  tape/history.cpp tape/non_finite_search.cpp tape/patch.cpp tape/ties.cpp)
lacuna_embed_ptx(lacuna_codegen lacuna_gpu_runtime_ptx llvm/gpu_runtime.cu -rdc=true)
lacuna_embed(lacuna_codegen lacuna_libdevice "${LACUNA_LIBDEVICE}")
set_source_files_properties(llvm/code_generator.cpp PROPERTIES COMPILE_DEFINITIONS LACUNA_VERSION="${PROJECT_VERSION}")
target_include_directories(lacuna_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIRS})
target_link_libraries(lacuna_codegen PRIVATE ${llvm_libraries} PkgConfig::SLEEF ${CMAKE_DL_LIBS})
