// What the parts of the plug-in share.
#pragma once

#include <array>

#include "common/declarations.hpp"

namespace tiles {

using namespace hyperfold::sdk;

/// The operations that compositions call.
inline constexpr std::array imports{"hyperfold.add",
                                    "hyperfold.cholesky",
                                    "hyperfold.fill",
                                    "hyperfold.matmul",
                                    "hyperfold.multiply",
                                    "hyperfold.qr_r",
                                    "hyperfold.solve_triangular",
                                    "hyperfold.subtract",
                                    "hyperfold.sum"};

consteval std::uint32_t op(std::string_view name) { return common::import_index(imports, name); }

/// Copies, fills, gathers, scatters and the four ways to combine two tiles, for every dtype.
void add_movement(Registry& registry);
/// The compositions that tiled algorithms are made of.
void add_steps(Registry& registry);

}  // namespace tiles
