#include "simd/parts.hpp"

HYPERFOLD_PLUGIN(registry) {
  registry.backend = HF_CPU_SIMD;
  registry.rank = simd::machine.rank;
  clifford::add_tuned_products(registry);
  clifford::add_tuned_unary(registry);
  clifford::add_tuned_exponentials(registry);
}
