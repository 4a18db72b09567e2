add_library(hyperfold-sdk INTERFACE)
add_library(Hyperfold::sdk ALIAS hyperfold-sdk)
set_target_properties(hyperfold-sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(hyperfold-sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_compile_features(hyperfold-sdk INTERFACE cxx_std_20)

include(cmake/HyperfoldPlugin.cmake)

install(TARGETS hyperfold-sdk EXPORT HyperfoldTargets)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY cmake/ DESTINATION ${HYPERFOLD_CMAKE_DESTINATION})
