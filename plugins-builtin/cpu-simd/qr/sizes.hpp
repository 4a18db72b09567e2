#pragma once

#include "tuning.hpp"

namespace simd {

/// Panels up to this width are factored a column at a time.
inline constexpr Index qr_leaf_columns = 8;

/// Reflectors that are applied at once to `c`. More make the products faster, but their triangle is
/// extra work that only a large matrix repays.
template <class T>
constexpr Index reflector_block(Matrix<T> c) {
  const Index size = std::min(c.rows, c.columns);
  const Index width = size <= 256 ? 16 : size <= 768 ? 24 : size <= 1536 ? 48 : 96;
  return round_up(width, tile_columns<T>);
}

/// Vector multiply-adds below which moving blocks between caches costs what a second thread gains.
inline constexpr double threaded_reflection_work = 1e5;

}  // namespace simd
