#include "kernels.hpp"

namespace simd {

void add_small(Registry& /*registry*/) {}

}  // namespace simd
