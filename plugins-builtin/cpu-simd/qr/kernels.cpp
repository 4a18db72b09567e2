#include "kernels.hpp"

namespace simd {

void add_qr(Registry& /*registry*/) {}

}  // namespace simd
