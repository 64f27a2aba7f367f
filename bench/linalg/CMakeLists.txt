find_package(OpenMP REQUIRED COMPONENTS CXX)
lacuna_import(cholmod cholmod.h)
lacuna_import(umfpack umfpack.h)
lacuna_import(dmumps_seq dmumps_c.h)

lacuna_benchmark(linalg
                 SOURCES assembly.cpp direct.cpp elements.cpp iterative.cpp multigrid.cpp optimization.cpp peak.cpp
                         peer_assembly.cpp peer_direct.cpp problems.cpp
                 LIBRARIES Lacuna::lacuna lacuna::cholmod lacuna::umfpack lacuna::dmumps_seq OpenMP::OpenMP_CXX
                           ${CMAKE_DL_LIBS})
