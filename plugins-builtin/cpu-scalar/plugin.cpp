#include "common/elementary_kernels.hpp"
#include "kernels.hpp"

HYPERFOLD_PLUGIN(registry) {
  scalar::add_converters(registry);
  scalar::add_elementwise(registry);
  common::add_elementary(registry);
  scalar::add_reductions(registry);
  scalar::add_products(registry);
  scalar::add_factors(registry);
  scalar::add_decompositions(registry);
  scalar::add_matrix_functions(registry);
}
