# How Lacuna's own targets are compiled and linked. Nothing here reaches a parent project or a user's target.

include(${CMAKE_CURRENT_LIST_DIR}/BuildTime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Exports.cmake)
if(LACUNA_STATIC)
  include(${CMAKE_CURRENT_LIST_DIR}/Static.cmake)
endif()

function(lacuna_compile_alike target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Contraction would make results depend on the compiler and the processor.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                                           $<$<BOOL:${LACUNA_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    target_compile_options(${target} PRIVATE -Wno-dangling-reference)  # which takes every handle for an owner
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON)
endfunction()

# lacuna_configure(TARGET [HEADER_SET]): for every target that compiles our code.
function(lacuna_configure target)
  lacuna_compile_alike(${target})
  if(LACUNA_UNITY)
    lacuna_defer(lacuna_join_folders ${target})
  endif()
  if(ARGC GREATER 1)
    lacuna_use_header_set(${target} ${ARGV1})
  endif()
endfunction()

# lacuna_folder(NAME SOURCE...): the object library lacuna_NAME, which holds one source folder.
function(lacuna_folder name)
  add_library(lacuna_${name} OBJECT ${ARGN})
  lacuna_configure(lacuna_${name} common)
  target_link_libraries(lacuna_${name} PUBLIC lacuna_core PRIVATE TBB::tbb fmt::fmt)
endfunction()

function(lacuna_shared_library target)
  add_library(${target} SHARED ${ARGN})
  set(exports ${PROJECT_BINARY_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL
                                        LINKER:--gc-sections LINKER:--as-needed)
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # Clang leaves a sanitizer's functions for the program to define.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                             INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
endfunction()

# lacuna_library(TARGET EXPORT_NAME [SOURCE...]): an installed library, known to users as Lacuna::EXPORT_NAME.
function(lacuna_library target export_name)
  if(LACUNA_STATIC)
    lacuna_static_library(${target} ${ARGN})
  else()
    lacuna_shared_library(${target} ${ARGN})
  endif()
  add_library(Lacuna::${export_name} ALIAS ${target})
  lacuna_configure(${target} common)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name})
  install(TARGETS ${target} EXPORT LacunaTargets)
endfunction()

# Keeps a library's code in memory after a `dlclose`. A static library asks that of whatever it is linked into.
function(lacuna_never_unload target)
  if(LACUNA_STATIC)
    target_link_options(${target} INTERFACE LINKER:-z,nodelete)
  else()
    target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  endif()
endfunction()

# Sends a library's calls of SYMBOL, and no program's, to its own __wrap_SYMBOL.
function(lacuna_wrap target symbol)
  target_link_options(${target} PRIVATE LINKER:--wrap=${symbol})
  set_property(TARGET ${target} APPEND PROPERTY lacuna_prelink --wrap=${symbol})
endfunction()

# lacuna_embed(TARGET SYMBOL FILE): defines `extern const char SYMBOL[]` as the file's bytes and a zero, and
# `extern const std::int64_t SYMBOL_size`. Both are extern "C". With "" for a file, they are empty.
function(lacuna_embed target symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${source} DEPENDS ${file} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${file} -DOUTPUT=${source} -P ${script})
  target_sources(${target} PRIVATE ${source})
endfunction()
