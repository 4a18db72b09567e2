# Builds the sources under the current folder, or under the subfolder that follows `id`, as the
# bundled plug-in `id`.
function(hyperfold_add_builtin id)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  cmake_path(APPEND CMAKE_CURRENT_SOURCE_DIR ${ARGN} *.cpp OUTPUT_VARIABLE pattern)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${pattern}")
  hyperfold_add_plugin(${id}
    MANIFEST "${PROJECT_SOURCE_DIR}/manifests/${id}.json"
    SOURCES ${sources}
    OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${HYPERFOLD_PLUGIN_DESTINATION}/${folder}"
    DESTINATION ${HYPERFOLD_PLUGIN_DESTINATION}/${folder})
  target_include_directories(${id} PRIVATE . ..)
  add_dependencies(hyperfold-plugins ${id})
endfunction()

add_custom_target(hyperfold-plugins)
add_subdirectory(operations)
add_subdirectory(cpu-scalar)
add_subdirectory(cpu-simd)
add_subdirectory(cpu-flame)
add_subdirectory(clifford)
if(HYPERFOLD_ENABLE_CUDA)
  add_subdirectory(cuda)
endif()
