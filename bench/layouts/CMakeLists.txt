lacuna_benchmark(layouts SOURCES matrix.cpp openvdb_trial.cpp LIBRARIES lacuna_layout_trials lacuna::openvdb)
