// Kernels for stacks of small matrices. Those that share most of their code are compiled here.
#include "kernels.hpp"

#include "stacks/cholesky.hpp"
#include "stacks/elimination.hpp"
#include "stacks/exponential.hpp"
#include "stacks/products.hpp"

namespace simd {

void add_stacks(Registry& registry) {
  stacks::add_products(registry);
  stacks::add_elimination(registry);
  stacks::add_cholesky(registry);
  stacks::add_decompositions(registry);
  stacks::add_general(registry);
  stacks::add_factors(registry);
  stacks::add_conditions(registry);
  stacks::add_vector_products(registry);
  stacks::add_exponential(registry);
}

}  // namespace simd
