#include "reference/parts.hpp"

HYPERFOLD_PLUGIN(registry) {
  clifford::add_contracts(registry);
  clifford::add_reference_kernels(registry);
}
