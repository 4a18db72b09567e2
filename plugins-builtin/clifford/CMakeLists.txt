hyperfold_add_builtin(clifford reference)
hyperfold_add_simd(clifford simd)
