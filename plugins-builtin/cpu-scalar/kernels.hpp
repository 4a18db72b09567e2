#pragma once

#include <hyperfold/plugin.hpp>

namespace scalar {

using namespace hyperfold::sdk;

void add_converters(Registry& registry);
void add_elementwise(Registry& registry);
void add_products(Registry& registry);
void add_lu(Registry& registry);

}  // namespace scalar
