#include "kernels.hpp"

HYPERFOLD_PLUGIN(registry) {
  scalar::add_converters(registry);
  scalar::add_elementwise(registry);
  scalar::add_products(registry);
  scalar::add_lu(registry);
}
