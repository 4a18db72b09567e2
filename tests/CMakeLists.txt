find_package(doctest REQUIRED)

# Tests spend their time in the libraries, so optimising them would only slow the build.
add_compile_options($<$<CONFIG:Release>:-O0>)

add_subdirectory(plugins)
add_subdirectory(fuzz)

add_library(test-support STATIC support/main.cpp)
target_include_directories(test-support PUBLIC support)
target_link_libraries(test-support PUBLIC doctest::doctest hyperfold-host-internals)
target_compile_definitions(test-support PUBLIC TEST_PLUGINS="${test_plugin_directory}")
add_dependencies(test-support hyperfold-plugins test-plugins)

# A source is one doctest suite, named after its file, and one CTest test.
function(hyperfold_add_tests label)
  if(NOT TARGET ${label}-tests)
    add_executable(${label}-tests)
    target_link_libraries(${label}-tests PRIVATE test-support)
  endif()
  foreach(name IN LISTS ARGN)
    target_sources(${label}-tests PRIVATE ${name}_test.cpp)
    add_test(NAME ${name} COMMAND ${label}-tests "--source-file=*/${name}_test.cpp")
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 300 FAIL_REGULAR_EXPRESSION "assertions: +0 ")
  endforeach()
endfunction()

hyperfold_add_tests(unit
  plugin-sdk/abi
  plugin-sdk/lanes
  plugin-sdk/numeric
  kernel-host/formula
  kernel-host/overlap
  kernel-host/scratch_arena
  kernel-host/worker_pool)
hyperfold_add_tests(integration
  kernel-host/adaptation
  kernel-host/batching
  kernel-host/describe
  kernel-host/extension
  kernel-host/host_arrays
  kernel-host/loading
  kernel-host/mistakes
  kernel-host/plan
  kernel-host/program
  kernel-host/recent_call
  kernel-host/selection
  kernel-host/services
  kernel-host/submit
  kernel-host/topology
  plugins-builtin/clifford
  plugins-builtin/kernels
  plugins-builtin/linalg)
find_package(Eigen3 QUIET)
if(Eigen3_FOUND)
  hyperfold_add_tests(integration plugins-builtin/eigen)
  target_link_libraries(integration-tests PRIVATE Eigen3::Eigen)
else()
  message(STATUS "eigen.hpp is not tested: install libeigen3-dev for that")
endif()
hyperfold_add_tests(cuda kernel-host/device_operands)
if(HYPERFOLD_ENABLE_CUDA)
  add_subdirectory(cuda/stand-ins)
  # Linked here, the stand-ins are what the plug-in's engine finds already loaded.
  hyperfold_add_tests(cuda kernel-host/devices)
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(cuda-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_options(cuda-tests PRIVATE LINKER:--no-as-needed LINKER:--disable-new-dtags)
  target_link_libraries(cuda-tests PRIVATE cudart-stand-in cublas-stand-in cusolver-stand-in)
endif()
hyperfold_add_tests(numa-hardware kernel-host/placement)
hyperfold_add_tests(configuration kernel-host/without_numa)

set_source_files_properties(plugin-sdk/abi_test.cpp PROPERTIES
  COMPILE_DEFINITIONS ABI_HEADER="${PROJECT_SOURCE_DIR}/plugin-sdk/include/hyperfold/plugin.h")

find_path(HYPERFOLD_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(HYPERFOLD_DLPACK_INCLUDE_DIR)
  hyperfold_add_tests(integration kernel-host/dlpack)
  target_include_directories(integration-tests SYSTEM PRIVATE ${HYPERFOLD_DLPACK_INCLUDE_DIR})
else()
  message(STATUS "from_dlpack is not tested: install libdlpack-dev for that")
endif()

add_test(NAME kernel-host/numa_option
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBOOST=${HYPERFOLD_BOOST_INCLUDE_DIR}"
    "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/numa_option"
    "-DGENERATOR=${CMAKE_GENERATOR}" "-DMAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/kernel-host/numa_option_test.cmake")
set_tests_properties(kernel-host/numa_option PROPERTIES LABELS configuration)

add_test(NAME plugins-builtin/exports
  COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DREADELF=${CMAKE_READELF}"
    "-DDIRECTORY=${PROJECT_BINARY_DIR}/${HYPERFOLD_PLUGIN_DESTINATION}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/plugins-builtin/exports_test.cmake")
set_tests_properties(plugins-builtin/exports PROPERTIES LABELS integration)

# Never built here: these targets give clang-tidy the standalone examples' compile commands.
add_executable(example-embed EXCLUDE_FROM_ALL ../examples/embed/main.cpp)
target_link_libraries(example-embed PRIVATE Hyperfold::host)
hyperfold_add_plugin(example-plugin MANIFEST ../examples/plugin/acme.json
  SOURCES ../examples/plugin/copy.c ../examples/plugin/plugin.cpp)
set_target_properties(example-plugin PROPERTIES EXCLUDE_FROM_ALL ON)
if(HYPERFOLD_ENABLE_CUDA)
  target_sources(example-plugin PRIVATE ../examples/plugin/copy_cuda.cu)
  set_source_files_properties(../examples/plugin/copy_cuda.cu PROPERTIES LANGUAGE CXX)
  target_compile_definitions(example-plugin PRIVATE ACME_CUDA)
  target_include_directories(example-plugin SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
