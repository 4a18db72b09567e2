// Householder reductions of a workspace whose largest element is near 1. The reflectors' vectors
// are left in the places that they cleared.
#pragma once

#include "common/band_iteration.hpp"
#include "tuning.hpp"

namespace simd::spectra {

/// A = Q T Qᴴ, for a workspace of Shape::Hermitian. Q's n − 1 reflectors start at row 1.
template <class T>
void reduce_to_tridiagonal(const Call& call, Matrix<T> a, const common::Band<Real<T>>& band,
                           T* tau);

/// A = Q B Pᴴ, for a square or tall A. P's n − 1 reflectors lie in the rows, from column 1.
template <class T>
void reduce_to_bidiagonal(const Call& call, Matrix<T> a, const common::Band<Real<T>>& band,
                          T* left_tau, T* right_tau);

/// A = Q H Qᴴ. Q's n − 1 reflectors start at row 1.
template <class T>
void reduce_to_hessenberg(const Call& call, Matrix<T> a, T* tau);

}  // namespace simd::spectra
