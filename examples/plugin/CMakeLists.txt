cmake_minimum_required(VERSION 3.25)
project(Acme LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(ACME_CUDA AUTO CACHE STRING "Build the CUDA kernel: ON, OFF, or AUTO for where nvcc is found")
if(ACME_CUDA STREQUAL "AUTO")
  find_program(ACME_NVCC nvcc)
  set(ACME_CUDA "${ACME_NVCC}")
endif()
if(ACME_CUDA)
  # This comes with PTX, which later GPUs compile for themselves.
  set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "The compute capabilities to compile for")
  enable_language(CUDA)
endif()

find_package(Hyperfold 0.1 REQUIRED COMPONENTS sdk)
hyperfold_add_plugin(acme MANIFEST acme.json SOURCES copy.c plugin.cpp DESTINATION acme_kernels)
if(ACME_CUDA)
  # The CUDA runtime is linked statically, so the plug-in also loads where there is no CUDA.
  target_sources(acme PRIVATE copy_cuda.cu)
  target_compile_definitions(acme PRIVATE ACME_CUDA)
endif()
