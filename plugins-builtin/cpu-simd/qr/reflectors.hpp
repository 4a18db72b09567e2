// Householder reflectors H = I − τ v vᴴ, in LAPACK's convention: v[0] is 1 and is not stored.
#pragma once

#include "tuning.hpp"

namespace simd {

/// Hᴴ takes the vector that H was made from to (beta, 0, …, 0).
template <class T>
struct Reflection {
  T tau;
  Real<T> beta;
};

/// Makes the reflector for the vector (head, tail…), and overwrites the `size` contiguous elements
/// of `tail` with the rest of v. Any finite scale is safe. τ is 0 if there is nothing to reflect.
template <class T>
Reflection<T> make_reflector(T head, T* tail, Index size);

/// Q = H₀ H₁ …, or its conjugate. The kth v lies below the diagonal in column k of `vectors`, which
/// has any strides and no more columns than rows. The diagonal and what is above it are ignored.
/// For reflectors that start a row lower, pass the rows from 1 on.
template <class T>
struct Reflectors {
  Matrix<const T> vectors;
  const T* tau = nullptr;
  bool conjugated = false;
};

/// c = Q c, for any strides.
template <class T>
void apply_reflectors(const Call& call, std::type_identity_t<Reflectors<T>> q, Matrix<T> c);

/// Sets `out`, of any strides, to the leading columns of Q. It may be the memory of the vectors.
template <class T>
void form_q(const Call& call, std::type_identity_t<Reflectors<T>> q, Matrix<T> out);

/// Overwrites `a` with R, and below it the vectors of Q; `tau` gets min(rows, columns) elements.
/// `a` is finite and its columns' norms are in range. Contiguous rows are the fastest layout.
template <class T>
void factor_qr(const Call& call, Matrix<T> a, T* tau);

}  // namespace simd
