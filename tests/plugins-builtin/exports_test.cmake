# Each bundled plug-in exports the entry function alone, and links nothing of ours.
file(GLOB_RECURSE libraries "${DIRECTORY}/*.so")
list(LENGTH libraries count)
if(count LESS 2)
  message(FATAL_ERROR "found ${count} plug-ins in ${DIRECTORY}")
endif()
foreach(library IN LISTS libraries)
  execute_process(COMMAND "${NM}" --dynamic --defined-only "${library}"
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  if(NOT symbols MATCHES "^[0-9a-f]+ T hyperfold_plugin\n$")
    message(SEND_ERROR "${library} exports:\n${symbols}")
  endif()
  execute_process(COMMAND "${READELF}" --dynamic "${library}"
    OUTPUT_VARIABLE section COMMAND_ERROR_IS_FATAL ANY)
  if(section MATCHES "NEEDED[^\n]*(hyperfold|blis|blas|flame)")
    message(SEND_ERROR "${library} links ${CMAKE_MATCH_1} dynamically")
  endif()
endforeach()
