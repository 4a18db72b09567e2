#include "kernels.hpp"

namespace simd {

void add_spectra(Registry& /*registry*/) {}

}  // namespace simd
