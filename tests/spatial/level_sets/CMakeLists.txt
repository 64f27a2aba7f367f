lacuna_test(level_sets EVERY_DEVICE
  SOURCES building_test.cpp cell_size_test.cpp gradients_test.cpp layouts_test.cpp motion_test.cpp refusals_test.cpp
    surface_test.cpp zeros_test.cpp
  LIBRARIES Lacuna::lacuna)
