#pragma once

#include "gemm/gemm.hpp"
#include "gemm/tile.hpp"

namespace simd {

/// The product by register tiles. The rows of `c` are contiguous, and no size is zero.
template <class T>
void multiply_tiled(const Call& call, Update update, Conjugable<T> a, Conjugable<T> b, Matrix<T> c,
                    Terms terms = Terms::Plain);

}  // namespace simd
