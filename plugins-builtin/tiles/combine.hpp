// The ways to combine two elements of any dtype.
#pragma once

#include "tiles.hpp"

namespace tiles {

/// In the order of tiles.scatter's `combine`.
enum class Combine : std::uint8_t { replace, add, multiply, minimum, maximum };

/// Integers wrap around, bool has "or" for a sum and "and" for a product, and NaN propagates.
template <Combine How, class T>
T combine(T x, T y) {
  if constexpr (How == Combine::replace) {
    return y;
  } else if constexpr (!std::is_same_v<T, Compute<T>>) {
    return cast<T>(combine<How>(cast<Compute<T>>(x), cast<Compute<T>>(y)));
  } else if constexpr (std::is_same_v<T, bool>) {
    return How == Combine::add || How == Combine::maximum ? x || y : x && y;
  } else if constexpr (How == Combine::minimum) {
    return x < y || std::isnan(x) ? x : y;
  } else if constexpr (How == Combine::maximum) {
    return x > y || std::isnan(x) ? x : y;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    using Bits = std::make_unsigned_t<T>;
    const auto left = static_cast<Bits>(x);
    const auto right = static_cast<Bits>(y);
    return static_cast<T>(How == Combine::add ? left + right : left * right);
  } else {
    return How == Combine::add ? x + y : multiply(x, y);
  }
}

}  // namespace tiles
