# Configures the project with each value of HYPERFOLD_ENABLE_NUMA, with and without libnuma in sight.
file(REMOVE_RECURSE "${SCRATCH}")
file(WRITE "${SCRATCH}/present/usr/include/numaif.h" "")

# `expected` is "used", "unused", or a part of the error.
function(check value libnuma expected)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -S "${SOURCE}" -B "${SCRATCH}/build" -G "${GENERATOR}"
      -U "HYPERFOLD_NUMA_*" "-DHYPERFOLD_ENABLE_NUMA=${value}" -DHYPERFOLD_ENABLE_FLAME=OFF
      "-DCMAKE_MAKE_PROGRAM=${MAKE_PROGRAM}" "-DHYPERFOLD_BOOST_INCLUDE_DIR=${BOOST}"
      "-DCMAKE_FIND_ROOT_PATH=${SCRATCH}/${libnuma}"
      -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
    RESULT_VARIABLE failed ERROR_VARIABLE found OUTPUT_QUIET)
  if(NOT failed)
    file(STRINGS "${SCRATCH}/build/compile_commands.json" uses REGEX HYPERFOLD_HAVE_NUMA)
    set(found unused)
    if(uses)
      set(found used)
    endif()
  endif()
  if(NOT found MATCHES "(^| )${expected}")
    message(FATAL_ERROR "${value} with libnuma ${libnuma}: expected ${expected}, found ${found}")
  endif()
endfunction()

check(AUTO present used)
check(AUTO absent unused)
check(ON present used)
check(ON absent "libnuma is missing")
check(OFF present unused)
check(MAYBE present "expected AUTO, ON or OFF")
