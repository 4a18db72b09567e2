#pragma once

#include "kernels.hpp"

namespace simd {

void add_stacked_elimination(Registry& registry);
void add_stacked_hermitian(Registry& registry);

}  // namespace simd
