hyperfold_add_simd(cpu-simd)
