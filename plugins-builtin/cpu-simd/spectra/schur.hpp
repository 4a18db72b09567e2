#pragma once

#include "tuning.hpp"

namespace simd::spectra {

/// Overwrites the workspace `a`, whose largest element is near 1, with Zᴴ a Z. That is triangular,
/// but for a real 2x2 block for each complex pair of a real matrix. If the workspace `z` has no
/// rows, only the blocks on the diagonal are right.
template <class T>
void reduce_to_schur(const Call& call, Matrix<T> a, Matrix<T> z);

}  // namespace simd::spectra
