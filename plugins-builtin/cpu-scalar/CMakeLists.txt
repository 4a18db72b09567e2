hyperfold_add_builtin(cpu-scalar)
# The reference rounds each operation as written, on every architecture.
target_compile_options(cpu-scalar PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)
