# The package lacuna_sim. It is put together in this folder's build folder, where its Python files are links.

include(Modules.cmake)

lacuna_python_module(core lacuna_linalg
  array.cpp
  context.cpp
  direct_solver.cpp
  dlpack.cpp
  elements.cpp
  errors.cpp
  factored.cpp
  iterative.cpp
  matrix.cpp
  matrix_builder.cpp
  matrix_market.cpp
  module.cpp)

lacuna_python_module(kernels lacuna
  builder.cpp
  cluster.cpp
  cluster_solver.cpp
  contact.cpp
  energy.cpp
  expressions.cpp
  field.cpp
  field_solvers.cpp
  layout.cpp
  level_sets.cpp
  mpi4py_transport.cpp
  rearranging.cpp
  searches.cpp
  stencil.cpp
  stencil_steps.cpp
  graph.cpp
  inputs.cpp
  optimize.cpp
  profile.cpp
  tape.cpp
  traced_call.cpp
  module.cpp)

lacuna_python_module(io lacuna_io
  module.cpp
  viewers.cpp
  volumes.cpp)

add_dependencies(python_kernels python_core)
add_dependencies(python_io python_kernels)

if(LACUNA_PETSC)
  lacuna_python_module(petsc lacuna_distributed module.cpp)
  add_dependencies(python_petsc python_kernels)
  add_dependencies(python_io python_petsc)
endif()

# For pip, which adds the Python files.
if(SKBUILD)
  install(TARGETS lacuna_python_core lacuna_python_kernels lacuna_python_io DESTINATION lacuna_sim COMPONENT python)
  install(FILES ${package}/_core.pyi ${package}/_kernels.pyi ${package}/_io.pyi DESTINATION lacuna_sim COMPONENT python)
  install(TARGETS lacuna_core lacuna_linalg lacuna lacuna_io DESTINATION lacuna_sim/lib COMPONENT python)
  install(TARGETS lacuna_cli DESTINATION lacuna_sim/bin COMPONENT python)
  if(LACUNA_PETSC)
    install(TARGETS lacuna_python_petsc DESTINATION lacuna_sim COMPONENT python)
    install(TARGETS lacuna_distributed DESTINATION lacuna_sim/lib COMPONENT python)
  endif()
endif()
