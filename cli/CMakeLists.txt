find_package(CLI11 2.1 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)

# The benchmarks use this too.
add_library(lacuna_layout_trials OBJECT layout_candidates.cpp layout_sample.cpp layout_trial.cpp)
lacuna_configure(lacuna_layout_trials common)
target_link_libraries(lacuna_layout_trials PUBLIC lacuna fmt::fmt)

add_executable(lacuna_cli
  main.cpp console.cpp outputs.cpp progress_bar.cpp
  diffuse.cpp cholesky_flow.cpp explicit_flow.cpp implicit_flow.cpp multigrid_flow.cpp slice_image.cpp torus.cpp
  info.cpp layouts.cpp pattern_image.cpp solve.cpp solve_directly.cpp solve_iteratively.cpp
  input_kind.cpp mesh_info.cpp volume_info.cpp volume_input.cpp)
lacuna_configure(lacuna_cli common)
target_link_libraries(lacuna_cli PRIVATE lacuna_layout_trials lacuna_io CLI11::CLI11 nlohmann_json::nlohmann_json)
# Parsing takes no time, and optimizing CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                COMPILE_DEFINITIONS LACUNA_VERSION="${PROJECT_VERSION}")

file(RELATIVE_PATH path_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(lacuna_cli PROPERTIES OUTPUT_NAME lacuna RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                            INSTALL_RPATH $ORIGIN/${path_to_libraries})
install(TARGETS lacuna_cli)
