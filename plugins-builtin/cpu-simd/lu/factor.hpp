#pragma once

#include "common/lu.hpp"
#include "tuning.hpp"

namespace simd {

/// Factors a square matrix with contiguous rows in place, with partial pivoting. Returns the first
/// step whose pivot was zero, or common::no_zero_pivot.
template <class T>
Index factor_lu(const Call& call, Matrix<T> a, Index* pivots);

}  // namespace simd
