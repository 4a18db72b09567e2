cmake_minimum_required(VERSION 3.25)
project(Acme LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(Hyperfold 0.1 REQUIRED COMPONENTS sdk)
hyperfold_add_plugin(acme MANIFEST acme.json SOURCES copy.c plugin.cpp DESTINATION acme_kernels)
