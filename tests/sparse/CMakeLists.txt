lacuna_test(sparse EVERY_DEVICE
            SOURCES algebra_test.cpp assembly_test.cpp gpu_test.cpp matrix_market_test.cpp matrix_test.cpp parts_test.cpp
            LIBRARIES Lacuna::linalg TBB::tbb)
