# All but mpi/ and petsc/ works over any Transport, and is part of Lacuna::lacuna.
lacuna_folder(distribution
  cluster.cpp migrate.cpp rebalance.cpp sums.cpp
  blocks/block_level.cpp blocks/changes.cpp blocks/memory_order.cpp blocks/part.cpp blocks/partition.cpp
  blocks/stencil_halo.cpp blocks/write_back.cpp
  launch/common_values.cpp launch/distributed_tree.cpp launch/inspection.cpp launch/launch.cpp launch/plan.cpp
  launch/race_search.cpp launch/replay.cpp launch/shared_arrays.cpp launch/tracked_stage.cpp
  ranks/carried_error.cpp ranks/communicator.cpp
  solve/builder_entries.cpp solve/cluster_solver.cpp solve/distributed_system.cpp solve/links.cpp solve/null_space.cpp
  solve/own_cells.cpp solve/own_equation.cpp solve/pockets.cpp solve/poisson.cpp solve/solve_rule.cpp)
target_include_directories(lacuna_distribution SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(lacuna PRIVATE lacuna_distribution)

if(LACUNA_MPI)
  add_subdirectory(mpi)
endif()
if(LACUNA_PETSC)
  add_subdirectory(petsc)
endif()
