add_test(NAME package.works_from_a_moved_prefix
         COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCONFIG=$<CONFIG> -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
                 -DBIN=${CMAKE_INSTALL_BINDIR} -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                 "-DFLAGS=${CMAKE_CXX_FLAGS}" -P ${CMAKE_CURRENT_SOURCE_DIR}/moved_prefix.cmake)
set_tests_properties(package.works_from_a_moved_prefix PROPERTIES TIMEOUT 600)

# The test builds these files in a project of their own. This target only tells clang-tidy and editors how.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/solve.cpp consumer/volume.cpp)
target_link_libraries(package_consumer PRIVATE Lacuna::io)
