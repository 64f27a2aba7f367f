# Compiles mistakes.txt with COMPILER and the flags INCLUDES, and checks what the compiler says.
cmake_minimum_required(VERSION 3.25)

set(most_lines_for_a_mistake 15)

# The compiler quotes the lines that it refuses, so it gets them without their comments.
file(READ ${CMAKE_CURRENT_LIST_DIR}/mistakes.txt source)
string(REGEX MATCHALL "// says: [^\n]*" remedies "${source}")
list(TRANSFORM remedies REPLACE "// says: " "")
string(REGEX REPLACE "//[^\n]*" "" source "${source}")
file(WRITE mistakes.cpp "${source}")

separate_arguments(INCLUDES)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -fsyntax-only ${INCLUDES} mistakes.cpp
                ERROR_VARIABLE said)

foreach(remedy IN LISTS remedies)
  string(FIND "${said}" "${remedy}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "the compiler did not say '${remedy}':\n${said}")
  endif()
endforeach()

string(REGEX MATCHALL " error: " errors "${said}")
string(REGEX MATCHALL "\n" lines "${said}")
list(LENGTH remedies mistake_count)
list(LENGTH errors error_count)
list(LENGTH lines line_count)
math(EXPR most_lines "${mistake_count} * ${most_lines_for_a_mistake}")
if(NOT error_count EQUAL mistake_count OR line_count GREATER most_lines)
  message(FATAL_ERROR "${mistake_count} mistakes gave ${error_count} errors in ${line_count} lines:\n${said}")
endif()
