# Real shared objects for the loader's tests: one sound plug-in, and the same with one fault each.
set(test_plugin_directory "${CMAKE_CURRENT_BINARY_DIR}/built")
set(test_plugin_directory "${test_plugin_directory}" PARENT_SCOPE)
add_custom_target(test-plugins)
foreach(fault IN ITEMS none halfway create)
  hyperfold_add_plugin(sample-${fault} MANIFEST sample.json SOURCES sample.c
    OUTPUT_DIRECTORY "${test_plugin_directory}/${fault}")
  add_dependencies(test-plugins sample-${fault})
endforeach()
target_compile_definitions(sample-halfway PRIVATE "FAULT=kernels[1].run=NULL")
target_compile_definitions(sample-create PRIVATE "FAULT=licensed=0")

# The Python tests build their own copy. This gives the compiler's and clang-tidy's checks to it.
hyperfold_add_plugin(sample-sized MANIFEST sample.json SOURCES sized.c
  OUTPUT_DIRECTORY "${test_plugin_directory}/sized")
hyperfold_add_plugin(sample-throwing MANIFEST sample.json SOURCES throwing.cpp
  OUTPUT_DIRECTORY "${test_plugin_directory}/throwing")
hyperfold_add_plugin(sample-vendor MANIFEST sample.json SOURCES vendor.cpp
  OUTPUT_DIRECTORY "${test_plugin_directory}/vendor")
add_library(test-allocators OBJECT ../support/failing_allocator.c ../support/guarded_allocator.c)

# The same for each release's frozen plug-in, which sees only that release's header.
file(GLOB releases "${PROJECT_SOURCE_DIR}/tests/python/compatibility/releases/*")
foreach(release IN LISTS releases)
  cmake_path(GET release FILENAME version)
  add_library(veteran-${version} OBJECT "${release}/plugin/veteran.c")
  target_include_directories(veteran-${version} PRIVATE "${release}/include")
endforeach()
