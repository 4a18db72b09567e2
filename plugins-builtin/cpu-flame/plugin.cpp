#include "session.hpp"

HYPERFOLD_PLUGIN(registry) {
  registry.backend = HF_CPU_SIMD;
  registry.rank = 50;
  flame::add_products(registry);
  flame::add_factors(registry);
  flame::add_decompositions(registry);
}
