set(includes -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include
             -I$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>, -I>)
string(JOIN " " includes ${includes})
lacuna_check(codegen.a_mistake_gives_a_short_error_with_its_remedy
             COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DINCLUDES=${includes}
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
