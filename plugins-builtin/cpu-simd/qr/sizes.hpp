#pragma once

#include "tuning.hpp"

namespace simd {

/// Panels up to this width are factored a column at a time.
inline constexpr Index qr_leaf_columns = 8;

/// Reflectors that are applied at once to `columns` columns. More make the products faster, but
/// their triangle is extra work that only many columns repay.
template <class T>
constexpr Index reflector_block(Index columns) {
  const Index size = columns * (is_complex<T> ? 2 : 1);
  return std::max<Index>(size <= 128 ? 16 : size <= 640 ? 32 : 64, tile_columns<T>);
}

/// Vector multiply-adds below which moving blocks between caches costs what a second thread gains.
inline constexpr double threaded_reflection_work = 1e5;

}  // namespace simd
