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

# What every CPU backend compiles from common/, each with its own flags.
file(GLOB_RECURSE HYPERFOLD_COMMON_SOURCES CONFIGURE_DEPENDS common/*.cpp)

set(HYPERFOLD_INSTRUCTION_SETS "avx2;avx512;neon" CACHE STRING
  "The SIMD plug-ins to build, of those that the target architecture has")

# One source, one plug-in for each instruction set, with the flags that its manifest lists. It takes
# a subfolder as above, and further SOURCES.
function(hyperfold_add_simd family)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" SOURCES)
  set(variants "")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(variants avx2 avx512)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(variants neon)
  endif()
  foreach(variant IN LISTS variants)
    if(NOT variant IN_LIST HYPERFOLD_INSTRUCTION_SETS)
      continue()
    endif()
    hyperfold_add_builtin(${family}-${variant} ${arg_UNPARSED_ARGUMENTS})
    target_sources(${family}-${variant} PRIVATE ${arg_SOURCES})
    target_compile_options(${family}-${variant} PRIVATE -ffp-contract=fast -fno-math-errno)
  endforeach()
endfunction()

add_custom_target(hyperfold-plugins)
add_subdirectory(operations)
add_subdirectory(cpu-scalar)
add_subdirectory(cpu-simd)
add_subdirectory(cpu-flame)
add_subdirectory(cpu-fused)
add_subdirectory(clifford)
add_subdirectory(tiles)
if(HYPERFOLD_ENABLE_CUDA)
  add_subdirectory(cuda)
endif()
