target_sources(lacuna_snode PRIVATE aligned.cpp boxes.cpp cell_lists.cpp cell_set.cpp interior.cpp morphology.cpp node_cells.cpp
                                    prune.cpp removal.cpp topology.cpp values.cpp)
