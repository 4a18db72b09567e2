find_package(benchmark REQUIRED)
add_executable(hyperfold-benchmarks native/dispatch.cpp native/kernels.cpp)
target_link_libraries(hyperfold-benchmarks PRIVATE Hyperfold::host benchmark::benchmark_main)
add_dependencies(hyperfold-benchmarks hyperfold-plugins)

# The scoreboard compiles this itself. The target is for the linter, which needs a compile command.
add_library(scoreboard-peaks OBJECT scoreboard/peaks.c)
