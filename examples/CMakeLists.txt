add_library(mpm_simulation STATIC mpm/grid.cpp mpm/particles.cpp mpm/simulation.cpp)
lacuna_configure(mpm_simulation)
target_link_libraries(mpm_simulation PUBLIC Lacuna::lacuna)

if(TARGET lacuna_io)
  find_package(CLI11 2.1 REQUIRED CONFIG)
  add_executable(mpm mpm/main.cpp mpm/picture.cpp)
  lacuna_configure(mpm)
  target_link_libraries(mpm PRIVATE mpm_simulation Lacuna::io CLI11::CLI11)
  # Parsing takes no time, and optimizing CLI11 takes a lot.
  set_source_files_properties(mpm/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
