# Installs the build, moves the prefix, and uses it as another project would.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

set(prefix "${WORK}/moved prefix")
run(${CMAKE_COMMAND} --install ${BUILD} --config "${CONFIG}" --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${prefix})

configure(consumer -DCMAKE_PREFIX_PATH=${prefix})
run(${CMAKE_COMMAND} --build consumer)
run(consumer/solve)
run(consumer/from_c)
run(consumer/volume)
run(consumer/first_steps)
if(NOT EXISTS /proc/self/exe)  # as in a bare chroot, where the loader has to be told what $ORIGIN is
  set(ENV{LD_ORIGIN_PATH} ${prefix}/${BIN})
endif()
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
