#pragma once

#include "kernels.hpp"

namespace simd::stacks {

void add_products(Registry& registry);
void add_elimination(Registry& registry);
void add_hermitian(Registry& registry);

}  // namespace simd::stacks
