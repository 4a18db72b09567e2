hyperfold_add_builtin(operations)

# The typed functions are headers that come with the host, whose library knows no operation.
target_include_directories(hyperfold-host INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
install(DIRECTORY include/ DESTINATION include)
