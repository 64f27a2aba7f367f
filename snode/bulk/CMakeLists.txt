target_sources(lacuna_snode PRIVATE cell_set.cpp morphology.cpp node_cells.cpp topology.cpp)
