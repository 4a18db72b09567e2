#pragma once

#include "tuning.hpp"

namespace simd {

/// Panels up to this width are factored a column at a time.
inline constexpr Index qr_leaf_columns = 8;

/// The number of reflectors in a block. More make the products faster, but forming the block's T is
/// extra work that only a large matrix repays.
template <class T>
constexpr Index reflector_block(Index rows, Index columns) {
  const Index size = std::min(rows, columns);
  const Index width = size <= 256 ? 16 : size <= 768 ? 24 : size <= 1536 ? 48 : 96;
  return round_up(width, tile_columns<T>);
}

/// The columns of a wide matrix that never become a panel are updated in blocks of this many.
template <class T>
inline constexpr Index trailing_columns = 32 * vector_length<T>;

/// The rows of a tall matrix that are reduced together: enough for a few copies to stay in L2, and
/// for their R to be little beside them.
template <class T>
constexpr Index slab_rows(Index columns) {
  return std::max(32 * columns, (Index{96} << 10) / (columns * Index{sizeof(T)}));
}

/// A matrix with this few columns has no row that fills a vector, and its slabs take a lane each.
/// Shorter slabs would leave too many rows of R.
inline constexpr Index most_narrow_columns = 12;
constexpr Index narrow_slab_rows(Index columns) {
  return std::max<Index>(12 * columns, 192 / columns);
}

/// A smaller matrix is copied by the thread that goes on to scan it, and so finds it in its cache.
inline constexpr Index threaded_copy_bytes = 8 << 20;

/// Vector multiply-adds below which moving blocks between caches costs what a second thread gains.
inline constexpr double threaded_reflection_work = 1e5;

}  // namespace simd
