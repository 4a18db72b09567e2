find_package(benchmark REQUIRED)
add_executable(hyperfold-benchmarks native/dispatch.cpp native/kernels.cpp native/typed.cpp)
target_link_libraries(hyperfold-benchmarks PRIVATE Hyperfold::host benchmark::benchmark_main)
add_dependencies(hyperfold-benchmarks hyperfold-plugins)

# The scoreboard compiles this itself. The target is for the linter, which needs a compile command.
add_library(scoreboard-peaks OBJECT scoreboard/peaks.c)

# Never built here: this gives clang-tidy the compile command of the programs' peer.
find_package(Eigen3 QUIET)
if(Eigen3_FOUND)
  add_library(eigen-loops OBJECT EXCLUDE_FROM_ALL scoreboard/programs/eigen_loops.cpp)
  target_link_libraries(eigen-loops PRIVATE Eigen3::Eigen)
  target_compile_options(eigen-loops PRIVATE -Wno-unknown-pragmas)
endif()
