# Runs the PROGRAM of a lesson, which fails unless its result agrees with theory. It must also print the `text` block of its
# PAGE, and draw the page's pictures. A cross build gives an EMULATOR.
cmake_path(GET PROGRAM PARENT_PATH folder)
file(READ ${PAGE} page)
string(REGEX MATCHALL "\\([a-z_]+\\.png\\)" pictures "${page}")
list(TRANSFORM pictures REPLACE "\\((.*)\\)" "${folder}/\\1")
file(REMOVE ${pictures})

execute_process(COMMAND ${EMULATOR} ${PROGRAM} WORKING_DIRECTORY ${folder} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE
                COMMAND_ERROR_IS_FATAL ANY)
string(FIND "${page}" "```text\n${output}```" position)
if(position EQUAL -1)
  message(FATAL_ERROR "${PAGE} shows another output")
endif()
foreach(picture IN LISTS pictures)
  if(NOT EXISTS ${picture})
    message(FATAL_ERROR "The program did not draw ${picture}")
  endif()
endforeach()
