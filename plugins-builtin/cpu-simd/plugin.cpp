#include "kernels.hpp"

HYPERFOLD_PLUGIN(registry) {
  registry.backend = HF_CPU_SIMD;
  registry.rank = simd::machine.rank;
  simd::add_converters(registry);
  simd::add_elementwise(registry);
  simd::add_matmul(registry);
  simd::add_lu(registry);
}
