find_package(PkgConfig REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET GLOBAL sleef)
# LLVM's package accepts only an exact minor version.
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-19 /usr/lib/llvm-20 /usr/lib/llvm-21 /usr/lib/llvm-22)
if(LLVM_VERSION_MAJOR LESS 19 OR LLVM_VERSION_MAJOR GREATER 22)
  message(FATAL_ERROR "Lacuna needs LLVM 19 to 22, and found ${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}. Install one of those and "
                      "set LLVM_DIR to its lib/cmake/llvm, or build only Lacuna::linalg with -DLACUNA_KERNELS=OFF.")
endif()
llvm_map_components_to_libnames(llvm_libraries bitreader bitwriter linker orcjit passes nativecodegen NVPTX)

lacuna_folder(codegen
  compiler.cpp gpu_settings.cpp pipeline.cpp
  analysis/accesses.cpp analysis/conditions.cpp analysis/contests.cpp analysis/footprint.cpp analysis/index_analysis.cpp
  analysis/index_form.cpp analysis/lane_shapes.cpp analysis/races.cpp analysis/row_motion.cpp
  analysis/census.cpp
  autodiff/activity.cpp autodiff/adjoint.cpp autodiff/adjoint_builder.cpp autodiff/choices.cpp autodiff/extrema.cpp
  autodiff/forwarder.cpp autodiff/guards.cpp autodiff/hazards.cpp autodiff/local_derivatives.cpp autodiff/partials.cpp
  autodiff/perturbations.cpp autodiff/replayer.cpp autodiff/reverser.cpp autodiff/stages.cpp autodiff/stencils.cpp
  autodiff/lookout.cpp autodiff/tangent.cpp autodiff/tangents_alone.cpp
  autodiff/kinks/find_ties.cpp autodiff/kinks/flatten_branches.cpp autodiff/kinks/group_terms.cpp
  autodiff/kinks/jets.cpp autodiff/kinks/kinks.cpp autodiff/kinks/merge_additions.cpp autodiff/kinks/settle_ties.cpp
  autodiff/kinks/edge_roots.cpp autodiff/kinks/guarded_quotients.cpp autodiff/kinks/series.cpp
  autodiff/kinks/both_sides.cpp autodiff/kinks/stored_formulas.cpp autodiff/kinks/tie_judge.cpp
  autodiff/range/large_slopes.cpp autodiff/range/lost_digits.cpp autodiff/range/wide_numbers.cpp autodiff/range/widen.cpp
  formulas/formulas.cpp formulas/polynomial.cpp
  interpreter/interpreter.cpp
  ir/builder.cpp ir/op_table.cpp ir/printer.cpp ir/rewriter.cpp ir/simplify.cpp ir/verifier.cpp
  llvm/code_generator.cpp llvm/cpu_emitter.cpp llvm/emit_arithmetic.cpp llvm/emit_atomics.cpp llvm/emit_control.cpp
  llvm/emit_memory.cpp llvm/emitter.cpp llvm/gpu_emitter.cpp llvm/gpu_totals.cpp llvm/inline_math.cpp llvm/jit.cpp
  llvm/emit_gather.cpp llvm/emit_rows.cpp llvm/math_library.cpp llvm/ptx_compiler.cpp llvm/transpose.cpp
  llvm/emit_shared_loops.cpp llvm/gpu_memory.cpp llvm/widen_masks.cpp
  lower/assumptions.cpp lower/lower.cpp lower/lower_array.cpp lower/lower_field.cpp lower/lower_log.cpp
  lower/lower_sweep.cpp lower/strategy.cpp lower/strategy_sweep.cpp lower/strategy_gather.cpp lower/strategy_scatter.cpp
  lower/lower_task.cpp lower/strategy_gpu_scatter.cpp lower/windows.cpp lower/sieve.cpp lower/tiling.cpp
  lower/interior.cpp lower/strategy_axes.cpp lower/strategy_drains.cpp lower/strategy_gangs.cpp lower/tree_walk.cpp
  lower/cpu/cpu_lowering.cpp lower/cpu/cpu_range.cpp lower/cpu/cpu_scatter.cpp lower/cpu/cpu_sweep.cpp
  lower/cpu/cpu_gather.cpp lower/cpu/sweep_prefetch.cpp lower/cpu/tile_lookup.cpp
  lower/gpu/gpu_effects.cpp lower/gpu/gpu_lowering.cpp lower/gpu/gpu_range.cpp lower/gpu/gpu_scatter.cpp
  lower/gpu/gpu_sweep.cpp lower/gpu/shared_copy.cpp lower/gpu/shared_sums.cpp lower/gpu/shared_tiles.cpp
  lower/gpu/warp_sums.cpp
  passes/checked_operation.cpp passes/contention.cpp passes/dead_code.cpp passes/index_guards.cpp passes/list_lengths.cpp
  passes/promote.cpp passes/proof_checks.cpp passes/race_checks.cpp passes/race_rehearsal.cpp passes/race_stamps.cpp
  passes/fast_math.cpp passes/hoist_loads.cpp passes/narrow_integers.cpp passes/promote_steps.cpp passes/share_loads.cpp passes/unroll.cpp
  passes/query_order.cpp passes/sink_terms.cpp passes/variable_table.cpp
  reach/common_inputs.cpp reach/inspector.cpp reach/stage_reach.cpp reach/use_marks.cpp reach/write_log.cpp)
# Only the compiler needs these, so the core library does without them.
target_sources(lacuna_codegen PRIVATE ../core/platform/disk_cache.cpp ../core/platform/lasting_statics.cpp)
lacuna_embed(lacuna_codegen lacuna_libdevice "${LACUNA_LIBDEVICE}")
set_source_files_properties(llvm/code_generator.cpp PROPERTIES COMPILE_DEFINITIONS LACUNA_VERSION="${PROJECT_VERSION}")
target_include_directories(lacuna_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIRS})
target_link_libraries(lacuna_codegen PRIVATE ${llvm_libraries} PkgConfig::SLEEF ${CMAKE_DL_LIBS})
