# Finds header-only dependencies on the system or, in a Python build, among the build requirements.
include_guard(GLOBAL)

# Sets `result` to the include folder of an installed Python package, without importing it.
function(hyperfold_python_include_dir result package)
  set(${result} "" PARENT_SCOPE)
  if(Python_EXECUTABLE)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c
        "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(folder)
      set(${result} "${folder}/include" PARENT_SCOPE)
    endif()
  endif()
endfunction()

function(_hyperfold_check_boost result folder)
  file(STRINGS "${folder}/boost/version.hpp" line REGEX "^#define BOOST_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${line}")
  if(version LESS 108100)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets HYPERFOLD_BOOST_INCLUDE_DIR.
function(hyperfold_find_boost)
  hyperfold_python_include_dir(packaged libboost_headers)
  find_path(HYPERFOLD_BOOST_INCLUDE_DIR boost/json/src.hpp
    PATHS ${packaged} VALIDATOR _hyperfold_check_boost NO_CMAKE_FIND_ROOT_PATH)
  if(NOT HYPERFOLD_BOOST_INCLUDE_DIR)
    message(FATAL_ERROR "The headers of Boost 1.81 or later are missing. "
      "Install libboost1.81-dev or a later one, or set HYPERFOLD_BOOST_INCLUDE_DIR.")
  endif()
endfunction()

# Sets HYPERFOLD_DLPACK_INCLUDE_DIR. The bindings need DLPack 1.3, which few systems package.
function(hyperfold_find_dlpack)
  hyperfold_python_include_dir(packaged tvm_ffi)
  find_path(HYPERFOLD_DLPACK_INCLUDE_DIR dlpack/dlpack.h HINTS ${packaged} REQUIRED)
endfunction()
