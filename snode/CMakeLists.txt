lacuna_folder(snode block_lists.cpp field.cpp layout.cpp pool.cpp structure.cpp tree.cpp tree_storage.cpp)
