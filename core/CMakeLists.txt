lacuna_library(lacuna_core core array.cpp array_state.cpp context.cpp entry_log.cpp error.cpp memory.cpp output_file.cpp tracing.cpp)
target_include_directories(lacuna_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(lacuna_core PUBLIC Eigen3::Eigen PRIVATE TBB::tbb fmt::fmt)
