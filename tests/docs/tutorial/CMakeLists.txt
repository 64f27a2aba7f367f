# The `cpp` blocks of a lesson, joined, are its program: build/tutorial/NAME.cpp.
set(folder ${PROJECT_BINARY_DIR}/tutorial)
foreach(name waves comet fountain pipe splash chain)
  set(page ${PROJECT_SOURCE_DIR}/docs/tutorial/${name}.md)
  read_blocks(${page} count)
  set(program "")
  foreach(number RANGE 1 ${count})
    string(APPEND program "${block_${number}}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/${name}.cpp CONTENT "${program}" @ONLY)
  set_source_files_properties(${folder}/${name}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  add_executable(${name} ${folder}/${name}.cpp)
  lacuna_configure(${name} example)
  target_link_libraries(${name} PRIVATE Lacuna::io)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  lacuna_check(tutorial.${name} NEEDS ${name} COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${name}> -DPAGE=${page}
                                                      -DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}
                                                      -P ${CMAKE_CURRENT_SOURCE_DIR}/run_lesson.cmake)
endforeach()
