# Static libraries. The script `prelink` makes each archive behave as the shared library does.

set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)  # for lacuna_sort_links

function(lacuna_static_library target)
  add_library(${target} STATIC ${ARGN})
  # A library is declared after those that it needs, and is initialized after them.
  set_property(GLOBAL APPEND PROPERTY lacuna_libraries ${target})
  get_property(libraries GLOBAL PROPERTY lacuna_libraries)
  list(LENGTH libraries rank)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_COMMAND} -E env LD=${CMAKE_LINKER} AR=${CMAKE_AR} OBJCOPY=${CMAKE_OBJCOPY} READELF=${CMAKE_READELF}
            ${PROJECT_SOURCE_DIR}/cmake/prelink $<TARGET_FILE:${target}> ${rank} $<TARGET_PROPERTY:${target},lacuna_prelink>)
endfunction()

# Sets `result` to the files and flags that linking the given items comes to. Lacuna's libraries stay as targets.
function(lacuna_flatten_links result)
  get_property(libraries GLOBAL PROPERTY lacuna_libraries)
  set(waiting ${ARGN})
  set(seen "")
  set(links "")
  while(waiting)
    list(POP_FRONT waiting item)
    if(item IN_LIST seen OR item MATCHES "^::@")  # which is CMake's mark for a link from another folder
      continue()
    endif()
    list(APPEND seen ${item})
    if(item MATCHES "^\\$<(LINK_ONLY|BUILD_INTERFACE):(.*)>$")
      list(PREPEND waiting ${CMAKE_MATCH_2})
    elseif(NOT TARGET ${item} OR item IN_LIST libraries)
      list(APPEND links ${item})
    else()
      get_target_property(type ${item} TYPE)
      if(NOT type MATCHES "^(OBJECT|INTERFACE)_")
        get_target_property(file ${item} LOCATION)
        list(APPEND links ${file})
      endif()
      get_property(needs TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND waiting ${needs})
    endif()
  endwhile()
  set(${result} ${links} PARENT_SCOPE)
endfunction()

# Of a library's private dependencies, the archives go into it, and the shared libraries are left for the program.
function(lacuna_sort_links target)
  get_property(public TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  set(private ${public})
  list(FILTER public EXCLUDE REGEX "LINK_ONLY|^/|^::@")
  list(FILTER private INCLUDE REGEX "LINK_ONLY|^/")
  lacuna_flatten_links(shared ${private})
  set(archives ${shared})
  list(FILTER archives INCLUDE REGEX "\\.a$")
  list(FILTER shared EXCLUDE REGEX "\\.a$")
  set_property(TARGET ${target} APPEND PROPERTY lacuna_prelink --start-group ${archives} --end-group)
  list(TRANSFORM shared REPLACE ".+" "$<LINK_ONLY:\\0>")
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${public} ${shared})
endfunction()

# Call this once the libraries have all their links. It sets `needs_of_c` to what a C program links after lacuna_linalg.
function(lacuna_finish_static_libraries)
  get_property(libraries GLOBAL PROPERTY lacuna_libraries)
  foreach(library IN LISTS libraries)
    lacuna_sort_links(${library})
  endforeach()
  get_property(of_linalg TARGET lacuna_linalg PROPERTY INTERFACE_LINK_LIBRARIES)
  get_property(of_core TARGET lacuna_core PROPERTY INTERFACE_LINK_LIBRARIES)
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(REMOVE_ITEM runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
  lacuna_flatten_links(links ${of_linalg} ${of_core} ${runtime})
  list(TRANSFORM links PREPEND -l REGEX "^[^-/]")
  list(TRANSFORM links REPLACE "^(/.*)/lib([^/]+)\\.so[^/]*$" "-L\\1 -l\\2")  # a path would be put before the archives
  list(JOIN links " " needs_of_c)
  return(PROPAGATE needs_of_c)
endfunction()
