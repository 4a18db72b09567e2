// Substitution with a triangle that is small enough for the cache, on one thread.
#pragma once

#include "triangular/sizes.hpp"

namespace simd {

/// Solves a lower triangular system in place from row `first` on; the rows above are solved
/// already. `b` has contiguous rows.
template <class T>
void substitute_rows(std::type_identity_t<Conjugable<T>> t, bool unit_diagonal, Matrix<T> b,
                     Index first = 0);

/// Overwrites `x` with t⁻¹ x. The rows or the columns of `t` are contiguous.
template <class T>
void substitute_column(Matrix<const T> t, bool lower, bool unit_diagonal, T* x);

}  // namespace simd
