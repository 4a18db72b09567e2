#pragma once

#include <hyperfold/plugin.hpp>

namespace scalar {

using namespace hyperfold::sdk;

void add_converters(Registry& registry);
void add_elementwise(Registry& registry);
void add_reductions(Registry& registry);
void add_products(Registry& registry);
void add_factors(Registry& registry);
void add_decompositions(Registry& registry);
void add_matrix_functions(Registry& registry);

}  // namespace scalar
