#include "stacks/stacks.hpp"

namespace simd {

void add_stacks(Registry& registry) {
  stacks::add_products(registry);
  stacks::add_elimination(registry);
  stacks::add_hermitian(registry);
}

}  // namespace simd
