cmake_minimum_required(VERSION 3.25)
project(Embed LANGUAGES CXX)

find_package(Hyperfold 0.1 REQUIRED COMPONENTS host)
add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE Hyperfold::host)
