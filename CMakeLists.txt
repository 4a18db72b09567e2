cmake_minimum_required(VERSION 3.25)
project(Hyperfold VERSION 0.1.0 LANGUAGES C CXX)

option(HYPERFOLD_BUILD_HOST "Build the host and the CPU plug-ins; OFF leaves only the CUDA plug-in" ON)
option(HYPERFOLD_BUILD_PYTHON "Build the Python bindings" OFF)
option(HYPERFOLD_BUILD_TESTS "Build the C++ tests (needs doctest)" OFF)
option(HYPERFOLD_BUILD_BENCHMARKS "Build the C++ benchmarks (needs Google Benchmark)" OFF)
option(HYPERFOLD_BUILD_FUZZERS "With the tests, build the libFuzzer targets (needs Clang)" OFF)
option(HYPERFOLD_ENABLE_CUDA "Build the CUDA plug-in (needs CUDA Toolkit 13)" ${ENABLE_CUDA})
option(HYPERFOLD_WARNINGS_AS_ERRORS "Stop at the first compiler warning" OFF)
set(HYPERFOLD_SANITIZERS "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HYPERFOLD_WARNINGS_AS_ERRORS})
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

# The ABI's structs are meant to be filled in part, with zero as the default.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(HYPERFOLD_SANITIZERS)
  set(flags -fsanitize=${HYPERFOLD_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  add_link_options(-fsanitize=${HYPERFOLD_SANITIZERS})
endif()

# The host finds the bundled plug-ins beside itself, in the build tree as in an installed one.
set(HYPERFOLD_PLUGIN_DESTINATION lib/hyperfold/plugins)
set(HYPERFOLD_CMAKE_DESTINATION lib/cmake/Hyperfold)
# Each wheel is one install component. The other is `cuda`.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
include(Notices)

if(HYPERFOLD_BUILD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
endif()

add_subdirectory(plugin-sdk)
if(NOT HYPERFOLD_BUILD_HOST)
  if(NOT HYPERFOLD_ENABLE_CUDA)
    message(FATAL_ERROR "Nothing to build: turn on HYPERFOLD_BUILD_HOST or HYPERFOLD_ENABLE_CUDA")
  endif()
  add_subdirectory(plugins-builtin/cuda)
  return()
endif()
add_subdirectory(kernel-host)
add_subdirectory(plugins-builtin)
if(HYPERFOLD_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(HYPERFOLD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(HYPERFOLD_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

hyperfold_install_host_notices()
include(CMakePackageConfigHelpers)
configure_package_config_file(cmake/HyperfoldConfig.cmake.in HyperfoldConfig.cmake
  INSTALL_DESTINATION ${HYPERFOLD_CMAKE_DESTINATION})
write_basic_package_version_file(HyperfoldConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT HyperfoldTargets NAMESPACE Hyperfold:: DESTINATION ${HYPERFOLD_CMAKE_DESTINATION})
install(FILES
  "${PROJECT_BINARY_DIR}/HyperfoldConfig.cmake"
  "${PROJECT_BINARY_DIR}/HyperfoldConfigVersion.cmake"
  DESTINATION ${HYPERFOLD_CMAKE_DESTINATION})
install(FILES manifests/schema.json DESTINATION share/hyperfold RENAME manifest-schema.json)
