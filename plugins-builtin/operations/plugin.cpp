#include "operations.hpp"

HYPERFOLD_PLUGIN(registry) {
  // Above the reference kernels, since a composition gains from every tuned kernel that it calls,
  // and below any kernel that is tuned for the whole operation.
  registry.rank = 10;
  common::add_imports(registry);
  operations::add_elementwise(registry);
  operations::add_reductions(registry);
  operations::add_products(registry);
  operations::add_exponential(registry);
  operations::add_lu(registry);
  operations::add_cholesky(registry);
  operations::add_solvers(registry);
  operations::add_least_squares(registry);
  operations::add_decompositions(registry);
  operations::add_hermitian_variants(registry);
  operations::add_matrix_functions(registry);
  operations::add_polar(registry);
  operations::add_equations(registry);
  operations::add_riccati(registry);
  operations::add_quantum(registry);
  operations::add_programs(registry);
}
