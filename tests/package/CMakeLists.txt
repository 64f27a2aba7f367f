foreach(name moved_prefix subproject)
  lacuna_check(package.${name} NEEDS lacuna_cli
               COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DCONFIG=$<CONFIG>
                       -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name} -DBIN=${CMAKE_INSTALL_BINDIR} -DGENERATOR=${CMAKE_GENERATOR}
                       -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}" -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
  set_tests_properties(package.${name} PROPERTIES TIMEOUT 600)
endforeach()

# The tests build these files in projects of their own. This target only tells clang-tidy and editors how.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/first_steps.cpp consumer/solve.cpp consumer/volume.cpp)
target_link_libraries(package_consumer PRIVATE Lacuna::io)

if(NOT LACUNA_STATIC)
  string(JOIN $<SEMICOLON> libraries $<TARGET_FILE:lacuna_core> $<TARGET_FILE:lacuna_linalg> $<TARGET_FILE:lacuna>
         $<TARGET_FILE:lacuna_io>)
  lacuna_check(package.exports_only_what_the_headers_declare NEEDS lacuna_io
               COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DLIBRARIES=${libraries}" -DSOURCE=${PROJECT_SOURCE_DIR}
                       -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
endif()

add_executable(llvm_host llvm_host.cpp)
lacuna_configure(llvm_host)
target_link_libraries(llvm_host PRIVATE ${CMAKE_DL_LIBS})
add_library(plugin MODULE plugin.cpp)
lacuna_configure(plugin)
target_link_libraries(plugin PRIVATE Lacuna::lacuna)
# Each version that this machine has. Lacuna's own is always among them on Debian.
file(GLOB other_llvms /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libLLVM-[0-9][0-9].so)
foreach(llvm IN LISTS other_llvms)
  cmake_path(GET llvm STEM name)
  lacuna_check(package.loads_after_${name} NEEDS llvm_host plugin COMMAND llvm_host ${llvm} $<TARGET_FILE:plugin>)
  lacuna_check(package.loads_before_${name} NEEDS llvm_host plugin COMMAND llvm_host $<TARGET_FILE:plugin> ${llvm})
endforeach()
