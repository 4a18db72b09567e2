#include "stacks/stacks.hpp"

namespace simd {

void add_stacks(Registry& registry) {
  add_stacked_elimination(registry);
  add_stacked_hermitian(registry);
}

}  // namespace simd
