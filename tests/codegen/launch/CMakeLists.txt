lacuna_test(launch SOURCES disk_cache_test.cpp profile_test.cpp result_test.cpp LIBRARIES Lacuna::lacuna)
