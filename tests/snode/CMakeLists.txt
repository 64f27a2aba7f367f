lacuna_test(snode EVERY_DEVICE
  SOURCES bulk_aligned_test.cpp bulk_cases_test.cpp bulk_large_test.cpp bulk_removal_test.cpp bulk_topology_test.cpp
          bulk_values_test.cpp
          gpu_pool_test.cpp gpu_residency_test.cpp gpu_twin_test.cpp layout_test.cpp random_topology_test.cpp
          tree_test.cpp
  LIBRARIES Lacuna::lacuna TBB::tbb ${CMAKE_DL_LIBS})

# The seed decides the order in which the simulator's warps take turns.
if(TARGET cuda_simulator)
  foreach(seed 2 3 4 5)
    lacuna_check(simulator.snode.races.${seed} NEEDS test_snode
                 COMMAND test_snode --gtest_filter=GpuPools.Racing*:GpuPools.AHashTable*)
    set_tests_properties(simulator.snode.races.${seed} PROPERTIES TIMEOUT 300 ENVIRONMENT LACUNA_SIMULATOR_SEED=${seed})
    lacuna_on_simulator(simulator.snode.races.${seed})
  endforeach()
endif()
