lacuna_library(lacuna_core core array.cpp array_borrow.cpp array_copy.cpp array_state.cpp context.cpp derivative.cpp
  dlpack.cpp entry_batch.cpp entry_log.cpp error.cpp floating_point.cpp handle_watch.cpp memory.cpp other_threads.cpp
  output_file.cpp recorder.cpp tracing.cpp gpu/algorithms.cpp gpu/block_cache.cpp gpu/copy.cpp gpu/gpu.cpp gpu/host_access.cpp)
target_include_directories(lacuna_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(lacuna_core PUBLIC Eigen3::Eigen PRIVATE TBB::tbb fmt::fmt ${CMAKE_DL_LIBS})
find_path(LACUNA_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)
target_include_directories(lacuna_core SYSTEM PRIVATE ${LACUNA_DLPACK_INCLUDE})

lacuna_embed_ptx(lacuna_core lacuna_algorithms_ptx gpu/algorithms.cu)
lacuna_embed_ptx(lacuna_core lacuna_copy_ptx gpu/copy.cu)
if(LACUNA_CUDA)
  target_sources(lacuna_core PRIVATE gpu/cuda_stream.cpp gpu/driver.cpp gpu/shared_library.cpp)
  target_include_directories(lacuna_core SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(lacuna_core PRIVATE gpu/no_cuda.cpp)
endif()
