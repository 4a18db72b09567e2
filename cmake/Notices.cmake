# Collects the notices of other people's code that ends up inside our binaries.
include_guard(GLOBAL)

# hyperfold_install_notice(<name> [HEADER <file>] LICENCE <pattern>...)
#
# Installs HEADER's opening comment and the first file that a pattern matches, or else the file
# that HYPERFOLD_NOTICE_<name> names, as share/hyperfold/notices/<name>.txt.
function(hyperfold_install_notice name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" HEADER LICENCE)
  foreach(pattern IN LISTS HYPERFOLD_NOTICE_${name} arg_LICENCE)
    file(GLOB licences "${pattern}")
    if(licences)
      break()
    endif()
  endforeach()
  if(NOT licences)
    message(WARNING "No notice was found for ${name}. "
      "Set HYPERFOLD_NOTICE_${name} to its licence file before distributing this build.")
    return()
  endif()
  list(GET licences 0 licence)
  file(READ "${licence}" text)
  if(arg_HEADER)
    file(READ "${arg_HEADER}" header)
    string(FIND "${header}" "*/" end)
    string(SUBSTRING "${header}" 0 ${end} comment)
    string(PREPEND text "${comment}*/\n\n")
  endif()
  file(WRITE "${PROJECT_BINARY_DIR}/notices/${name}.txt" "${text}")
  install(FILES "${PROJECT_BINARY_DIR}/notices/${name}.txt" DESTINATION share/hyperfold/notices)
endfunction()

# Boost, pybind11 and DLPack each come from a build requirement or from a system package.
function(hyperfold_install_host_notices)
  hyperfold_install_notice(boost LICENCE
    "${HYPERFOLD_BOOST_INCLUDE_DIR}/../../libboost_headers-*.dist-info/licenses/LICENSE"
    "${HYPERFOLD_BOOST_INCLUDE_DIR}/LICENSE_1_0.txt"
    "${HYPERFOLD_BOOST_INCLUDE_DIR}/../share/doc/libboost1*-dev/copyright")
  if(HYPERFOLD_BUILD_PYTHON)
    hyperfold_install_notice(pybind11 LICENCE
      "${pybind11_DIR}/../../../../pybind11-*.dist-info/licenses/LICENSE"
      /usr/share/doc/pybind11-dev/copyright)
    hyperfold_install_notice(dlpack HEADER "${HYPERFOLD_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h" LICENCE
      /usr/share/common-licenses/Apache-2.0
      "${HYPERFOLD_DLPACK_INCLUDE_DIR}/../../apache_tvm_ffi-*.dist-info/licenses/LICENSE")
  endif()
endfunction()
