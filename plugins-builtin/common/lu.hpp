// The parts of an LU factorisation that are the same for every CPU backend.
#pragma once

#include <hyperfold/plugin.hpp>

#include "common/pace.hpp"

namespace common {

using namespace hyperfold::sdk;

inline constexpr Index no_zero_pivot = -1;

inline constexpr const char* pivoting_note =
    "Backward stable unless the pivots grow, which partial pivoting makes rare.";

/// Eliminates in place, a row at a time. Returns the first step whose pivot was zero.
template <class T>
Index eliminate(const Call& call, Matrix<T> a, Index* pivots) {
  Pace pace(call);
  Index zero_pivot = no_zero_pivot;
  for (Index k = 0; k < a.rows; ++k) {
    pace.spend((a.rows - k) * (a.columns - k));
    Index best = k;
    for (Index i = k + 1; i < a.rows; ++i) {
      // A NaN must spread to the result, and not pass for a column of zeros.
      best = abs1(a(i, k)) > abs1(a(best, k)) || is_nan(a(i, k)) ? i : best;
    }
    pivots[k] = best;
    swap_elements(a.row(k), a.row(best));
    const bool singular = a(k, k) == T{};
    zero_pivot = singular && zero_pivot == no_zero_pivot ? k : zero_pivot;
    for (Index i = k + 1; i < a.rows; ++i) {
      const T factor = singular ? T{} : divide(a(i, k), a(k, k));
      a(i, k) = factor;
      for (Index j = k + 1; j < a.columns; ++j) {
        a(i, j) -= multiply(factor, a(k, j));
      }
    }
  }
  return zero_pivot;
}

inline Index count_swaps(const Index* pivots, Index count) {
  Index swaps = 0;
  for (Index k = 0; k < count; ++k) {
    swaps += pivots[k] != k ? 1 : 0;
  }
  return swaps;
}

/// Completes an lu_factor call, whose first attribute is allow_singular.
template <class T>
void finish_lu(const Call& call, const LU<T>& lu, Index zero_pivot) {
  if (zero_pivot != no_zero_pivot && !call.flag(0)) {
    fail_singular(zero_pivot);
  }
  *lu.swaps = count_swaps(lu.pivots.data, lu.pivots.size);
}

}  // namespace common
