#include "common/declarations.hpp"
#include "common/elementary_kernels.hpp"
#include "kernels.hpp"

HYPERFOLD_PLUGIN(registry) {
  registry.backend = HF_CPU_SIMD;
  registry.rank = simd::machine.rank;
  common::add_imports(registry);
  simd::add_converters(registry);
  simd::add_elementwise(registry);
  common::add_elementary(registry);
  simd::add_reductions(registry);
  simd::add_products(registry);
  simd::add_half_products(registry);
  simd::add_kron(registry);
  simd::add_lu(registry);
  simd::add_cholesky(registry);
  simd::add_qr(registry);
  simd::add_pivoted_qr(registry);
  simd::add_matrix_functions(registry);
  simd::add_spectra(registry);
  simd::add_small(registry);
  simd::add_stacks(registry);
}
