// The ways to combine two elements of any dtype.
#pragma once

#include "tiles.hpp"

namespace tiles {

/// In the order of tiles.scatter's `combine`.
enum class Combine : std::uint8_t { Replace, Add, Multiply, Minimum, Maximum };

/// Integers wrap around, bool has "or" for a sum and "and" for a product, and NaN propagates.
template <Combine How, class T>
T combine(T x, T y) {
  static_assert(How != Combine::Replace, "it must not read the old value");
  if constexpr (!std::is_same_v<T, Compute<T>>) {
    return cast<T>(combine<How>(cast<Compute<T>>(x), cast<Compute<T>>(y)));
  } else if constexpr (std::is_same_v<T, bool>) {
    return How == Combine::Add || How == Combine::Maximum ? x || y : x && y;
  } else if constexpr (How == Combine::Minimum) {
    return x < y || std::isnan(x) ? x : y;
  } else if constexpr (How == Combine::Maximum) {
    return x > y || std::isnan(x) ? x : y;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    using Bits = std::make_unsigned_t<T>;
    const auto left = static_cast<Bits>(x);
    const auto right = static_cast<Bits>(y);
    return static_cast<T>(How == Combine::Add ? left + right : left * right);
  } else {
    return How == Combine::Add ? x + y : multiply(x, y);
  }
}

}  // namespace tiles
