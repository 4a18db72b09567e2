include_guard(GLOBAL)

# Sets `result` to a manifest's optional string, or to its optional list joined by spaces.
function(_hyperfold_manifest_words result json key)
  set(words "")
  string(JSON type ERROR_VARIABLE missing TYPE "${json}" ${key})
  if(type STREQUAL "STRING")
    string(JSON words GET "${json}" ${key})
  elseif(type STREQUAL "ARRAY")
    string(JSON array GET "${json}" ${key})
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+" words "${array}")
    list(JOIN words " " words)
  endif()
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

# Sets `result` to the compiler's flags for those of a manifest's CPU features that this
# architecture has.
function(_hyperfold_feature_flags result json)
  _hyperfold_manifest_words(words "${json}" cpu_features)
  separate_arguments(flags UNIX_COMMAND "${words}")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(REMOVE_ITEM flags neon sve)
    list(TRANSFORM flags PREPEND -m)
  elseif("sve" IN_LIST flags)
    set(flags -march=armv8.2-a+sve)
  else()
    set(flags "")
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# hyperfold_add_plugin(<target> MANIFEST <file> SOURCES <file>...
#                      [OUTPUT_DIRECTORY <directory>] [DESTINATION <directory>])
#
# Builds the library that the manifest names, for the manifest's CPU features, with its identity
# compiled in and only the entry function exported. Both files go to OUTPUT_DIRECTORY (by default the
# current binary directory), and are installed to DESTINATION if that is given.
function(hyperfold_add_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MANIFEST;OUTPUT_DIRECTORY;DESTINATION" "SOURCES")
  if(NOT arg_MANIFEST OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: hyperfold_add_plugin(<target> MANIFEST <file> SOURCES <file>...)")
  endif()
  if(NOT arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST)
  cmake_path(GET arg_MANIFEST FILENAME manifest_name)
  # This also makes CMake run again whenever the manifest changes.
  configure_file("${arg_MANIFEST}" "${arg_OUTPUT_DIRECTORY}/${manifest_name}" COPYONLY)

  file(READ "${arg_MANIFEST}" json)
  string(JSON library GET "${json}" library)
  string(JSON abi_minor GET "${json}" abi minor)
  cmake_path(GET library FILENAME library_name)
  cmake_path(GET library PARENT_PATH library_folder)

  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE Hyperfold::sdk)
  target_compile_definitions(${target} PRIVATE HF_PLUGIN_ABI_MINOR=${abi_minor})
  foreach(key IN ITEMS id version namespace implements requires cpu_features)
    _hyperfold_manifest_words(words "${json}" ${key})
    string(TOUPPER ${key} macro)
    target_compile_definitions(${target} PRIVATE "HF_PLUGIN_${macro}=\"${words}\"")
  endforeach()
  _hyperfold_feature_flags(flags "${json}")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    SUFFIX ""
    OUTPUT_NAME "${library_name}"
    LIBRARY_OUTPUT_DIRECTORY "$<1:${arg_OUTPUT_DIRECTORY}/${library_folder}>"
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden)
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map"
    "LINKER:--exclude-libs,ALL"
    "LINKER:-z,nodelete")

  if(arg_DESTINATION)
    install(FILES "${arg_MANIFEST}" DESTINATION "${arg_DESTINATION}")
    install(TARGETS ${target} LIBRARY DESTINATION "${arg_DESTINATION}/${library_folder}")
  endif()
endfunction()
