// The steps of the matrix functions and equations.
#include "backend.hpp"
#include "common/balance_kernel.hpp"
#include "common/share_phase.hpp"
#include "common/triangular_functions.hpp"
#include "common/tridiagonal.hpp"

namespace simd {

void add_matrix_functions(Registry& registry) {
  common::add_triangular_functions<Backend>(registry, HF_ORDER_UNKNOWN);
  common::add_tridiagonal(registry);
  common::add_balance(registry);
  common::add_share_phase(registry);
}

}  // namespace simd
