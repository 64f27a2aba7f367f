# Installs the build, moves the prefix, and uses it as another project would.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(prefix "${WORK}/moved prefix")
file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})
unset(ENV{DESTDIR})
set(ENV{XDG_CACHE_HOME} ${WORK}/caches)
run(${CMAKE_COMMAND} --install ${BUILD} --config "${CONFIG}" --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${prefix})

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B consumer -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${prefix}
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS})
run(${CMAKE_COMMAND} --build consumer)
run(consumer/solve)
run(consumer/volume)
run(${prefix}/${BIN}/lacuna diffuse volume.vdb --output diffused.vdb --image diffused.png)

# The build tree is still there, so running does not show that nothing refers to it.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${prefix}/${BIN}/lacuna RESOLVED_DEPENDENCIES_VAR libraries
     PRE_INCLUDE_REGEXES lacuna PRE_EXCLUDE_REGEXES .)
foreach(library IN LISTS libraries)
  cmake_path(IS_PREFIX prefix ${library} NORMALIZE inside)
  if(NOT inside)
    message(FATAL_ERROR "the installed command loads ${library}")
  endif()
endforeach()
file(REMOVE_RECURSE ${WORK})
