#pragma once

#include "gemm/gemm.hpp"
#include "gemm/tile.hpp"

namespace simd {

/// The size of equal parts of `size`, each a multiple of `step` and about `most` or less.
constexpr Index even_part(Index size, Index most, Index step) {
  return size <= most ? size : round_up(divide_up(size, divide_up(size, most)), step);
}

/// The product by register tiles. The rows of `c` are contiguous, and no size is zero.
template <class T>
void multiply_tiled(const Call& call, Update update, Conjugable<T> a, Conjugable<T> b, Matrix<T> c,
                    Terms terms = Terms::Plain);

}  // namespace simd
