// The spectra of real tridiagonal and bidiagonal matrices whose elements are of moderate size.
//
// Both use divide and conquer. The values replace the diagonal, sorted. Vectors are left unsorted
// in square column-major matrices, and `order[i]` is the column of value i; matrices without rows
// stand for vectors that are not wanted. `beside` is destroyed, and is as long as the diagonal.
#pragma once

#include "common/band_iteration.hpp"
#include "tuning.hpp"

namespace simd::spectra {

/// Eigenvalues ascend.
template <class R>
void solve_tridiagonal(const Call& call, const common::Band<R>& band, Matrix<R> q, Index* order);

/// B = U S Vᵀ, for an upper bidiagonal B. Singular values descend.
template <class R>
void solve_bidiagonal(const Call& call, const common::Band<R>& band, Matrix<R> u, Matrix<R> v,
                      Index* order);

}  // namespace simd::spectra
