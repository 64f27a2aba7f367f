set(sources common_inputs_test.cpp common_values_test.cpp faults_test.cpp gradients_test.cpp host_test.cpp kernels_test.cpp level_sets_test.cpp particles_test.cpp
  races_test.cpp random_test.cpp)
add_library(distributed_tests OBJECT ${sources})
lacuna_configure(distributed_tests test)
target_link_libraries(distributed_tests PUBLIC Lacuna::lacuna GTest::gmock)

# The same tests run with threads for ranks, which needs no MPI and suits the sanitizers, and then under mpirun.
lacuna_test(distributed SOURCES partition_test.cpp petsc/absent_test.cpp thread_ranks.cpp LIBRARIES distributed_tests)
lacuna_index_test(distributed test_distributed "${sources}")

if(TARGET lacuna_distributed)
  add_executable(test_mpi mpi_ranks.cpp)
  if(NOT LACUNA_PETSC)
    target_sources(test_mpi PRIVATE petsc/absent_test.cpp)
  endif()
  lacuna_configure(test_mpi test)
  target_link_libraries(test_mpi PRIVATE distributed_tests Lacuna::distributed)
  lacuna_check(mpi.all_distributed_tests NEEDS test_mpi COMMAND ${PROJECT_SOURCE_DIR}/scripts/on_ranks 4 $<TARGET_FILE:test_mpi>)
  set_tests_properties(mpi.all_distributed_tests PROPERTIES TIMEOUT 1200)
endif()

add_subdirectory(petsc)
