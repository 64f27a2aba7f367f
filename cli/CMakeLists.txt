find_package(CLI11 2.1 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)

# The benchmarks use this too.
add_library(lacuna_layout_trials OBJECT layouts/layout_candidates.cpp layouts/layout_sample.cpp layouts/layout_trial.cpp)
lacuna_configure(lacuna_layout_trials common)
target_link_libraries(lacuna_layout_trials PUBLIC lacuna fmt::fmt)

add_executable(lacuna_cli
  main.cpp
  common/console.cpp common/input_kind.cpp common/outputs.cpp common/progress_bar.cpp common/volume_input.cpp
  diffuse/cholesky_flow.cpp diffuse/diffuse.cpp diffuse/explicit_flow.cpp diffuse/implicit_flow.cpp
  diffuse/multigrid_flow.cpp diffuse/torus.cpp
  info/info.cpp info/mesh_info.cpp info/pattern_image.cpp info/volume_info.cpp
  layouts/layouts.cpp
  solve/solve.cpp solve/solve_directly.cpp solve/solve_eigenproblem.cpp solve/solve_iteratively.cpp
  solve/solve_least_squares.cpp)
lacuna_configure(lacuna_cli common)
target_link_libraries(lacuna_cli PRIVATE lacuna_layout_trials lacuna_io CLI11::CLI11 nlohmann_json::nlohmann_json)
# Parsing takes no time, and optimizing CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(RELATIVE_PATH path_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(lacuna_cli PROPERTIES OUTPUT_NAME lacuna RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                            INSTALL_RPATH $ORIGIN/${path_to_libraries})
install(TARGETS lacuna_cli)
