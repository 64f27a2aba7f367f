add_executable(misbehaving_tests misbehaving_tests.cpp)
lacuna_configure(misbehaving_tests test)
target_link_libraries(misbehaving_tests PRIVATE GTest::gtest_main)
lacuna_check(runner.gives_every_test_its_verdict NEEDS misbehaving_tests
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_shard_test $<TARGET_FILE:misbehaving_tests>)
