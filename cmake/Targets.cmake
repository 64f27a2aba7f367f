# How Lacuna's own targets are compiled and linked. Nothing here reaches a parent project or a user's target.

include(${CMAKE_CURRENT_LIST_DIR}/BuildTime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Exports.cmake)

function(lacuna_compile_alike target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Contraction would make results depend on the compiler and the processor.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                                           $<$<BOOL:${LACUNA_WERROR}>:-Werror>)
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

# lacuna_library(TARGET EXPORT_NAME [SOURCE...]): an installed shared library, known to users as Lacuna::EXPORT_NAME.
function(lacuna_library target export_name)
  add_library(${target} SHARED ${ARGN})
  add_library(Lacuna::${export_name} ALIAS ${target})
  lacuna_configure(${target} common)
  set(exports ${PROJECT_BINARY_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL
                                        LINKER:--gc-sections LINKER:--as-needed)
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # Clang leaves a sanitizer's functions for the program to define.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name} VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                             INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
  install(TARGETS ${target} EXPORT LacunaTargets)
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
