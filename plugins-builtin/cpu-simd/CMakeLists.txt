# One source, one plug-in for each instruction set. The flags after `id` are those of its manifest.
function(hyperfold_add_simd id)
  hyperfold_add_builtin(${id})
  target_compile_options(${id} PRIVATE ${ARGN} -ffp-contract=fast -fno-math-errno)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  hyperfold_add_simd(cpu-simd-avx2 ${avx2})
  hyperfold_add_simd(cpu-simd-avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  hyperfold_add_simd(cpu-simd-neon)
endif()
