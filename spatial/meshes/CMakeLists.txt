lacuna_folder(meshes bvh.cpp edges.cpp enclosure.cpp exposure.cpp median_split.cpp mesh_search.cpp nesting.cpp
  orientation.cpp pieces.cpp mesh_level_set.cpp repeats.cpp searched_mesh.cpp sheets.cpp shells.cpp solid.cpp
  visibility.cpp)
