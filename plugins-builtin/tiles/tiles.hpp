// What the parts of the plug-in share.
#pragma once

#include <array>
#include <hyperfold/plugin.hpp>
#include <string_view>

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

/// An import's index. A name that is not in the list does not compile.
consteval std::uint32_t op(std::string_view name) {
  std::uint32_t index = 0;
  while (std::string_view(imports.at(index)).substr(sizeof "hyperfold") != name) {
    ++index;
  }
  return index;
}

/// Copies, fills, gathers, scatters and the four ways to combine two tiles, for every dtype.
void add_movement(Registry& registry);
/// The compositions that tiled algorithms are made of.
void add_steps(Registry& registry);

}  // namespace tiles
