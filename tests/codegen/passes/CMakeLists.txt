# The library hides its passes, so this program is built from its objects.
lacuna_test(passes SOURCES contention_test.cpp loops_test.cpp parse.cpp parse_test.cpp races_test.cpp scatter_test.cpp
                           signature_test.cpp strategy_test.cpp
            LIBRARIES lacuna_codegen lacuna_runtime lacuna_snode TBB::tbb)
