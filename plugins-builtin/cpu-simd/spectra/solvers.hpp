// The three problems, from the caller's matrix to the caller's results. A null pointer stands for
// vectors that are not wanted.
#pragma once

#include "kernels.hpp"

namespace simd::spectra {

/// The call's first attribute tells whether to read the upper triangle.
template <class T>
void solve_hermitian(const Call& call, Matrix<const T> a, Vector<Real<T>> values,
                     const Matrix<T>* vectors);

/// `a` is square or tall.
template <class T>
void solve_singular(const Call& call, Matrix<const T> a, Vector<Real<T>> values, const Matrix<T>* u,
                    const Matrix<T>* vh);

template <class T>
void solve_general(const Call& call, Matrix<const T> a, Vector<Complex<T>> values,
                   const Matrix<Complex<T>>* vectors);

}  // namespace simd::spectra
