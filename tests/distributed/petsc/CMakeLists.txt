if(NOT LACUNA_PETSC)
  return()
endif()

function(petsc_test name program ranks)
  add_executable(${program} ${ARGN})
  lacuna_configure(${program} test)
  target_link_libraries(${program} PRIVATE Lacuna::distributed GTest::gmock PkgConfig::LACUNA_PETSC_PACKAGE)
  lacuna_check(${name} NEEDS ${program} COMMAND ${PROJECT_SOURCE_DIR}/scripts/on_ranks ${ranks} $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
endfunction()

petsc_test(mpi.solves_through_petsc test_petsc 4 ../mpi_ranks.cpp derivatives_test.cpp matrices_test.cpp poisson_test.cpp)
petsc_test(mpi.shares_petsc_with_the_host test_hosted_petsc 2 hosted.cpp)
petsc_test(mpi.ends_the_job_if_petsc_fails_on_one_rank test_lone_failure 2 lone_failure.cpp)
set_tests_properties(mpi.ends_the_job_if_petsc_fails_on_one_rank PROPERTIES TIMEOUT 60
                     PASS_REGULAR_EXPRESSION "the others have not returned: a flaw of one rank")
