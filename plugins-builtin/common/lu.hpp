// The parts of an LU factorisation that are the same for every CPU backend.
#pragma once

#include <hyperfold/plugin.hpp>

namespace common {

using namespace hyperfold::sdk;

inline constexpr Index no_zero_pivot = -1;

inline constexpr const char* pivoting_note =
    "Backward stable unless the pivots grow, which partial pivoting makes rare.";

/// The values of the attribute `trans`.
enum class Trans : std::uint8_t { None, Transpose, Adjoint };

template <class T>
Conjugable<T> apply(Trans trans, Conjugable<T> a) {
  return trans == Trans::None ? a : trans == Trans::Transpose ? a.transposed() : a.adjoint();
}

/// Eliminates in place, a row at a time. Returns the first step whose pivot was zero.
template <class T>
Index eliminate(Matrix<T> a, Index* pivots) {
  Index zero_pivot = no_zero_pivot;
  for (Index k = 0; k < a.rows; ++k) {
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

template <class T>
void require_nonzero(Vector<const T> diagonal) {
  for (Index k = 0; k < diagonal.size; ++k) {
    if (diagonal[k] == T{}) {
      fail_singular(k);
    }
  }
}

/// Overwrites `b` with the solution. `Triangular` supplies a backend's
/// `solve(call, t, lower, unit_diagonal, b)` and `swap_rows(b, i, j)`.
template <class Triangular, class T>
void solve_factored(const Call& call, Matrix<const T> factors, const Index* pivots, Trans trans,
                    Matrix<T> b) {
  const Conjugable<T> lu = apply(trans, Conjugable<T>{factors});
  const bool plain = trans == Trans::None;
  for (Index k = 0; plain && k < b.rows; ++k) {
    Triangular::swap_rows(b, k, pivots[k]);
  }
  // Transposing exchanges the triangles, so the unit diagonal moves to the upper one.
  Triangular::solve(call, lu, true, plain, b);
  Triangular::solve(call, lu, false, !plain, b);
  for (Index k = b.rows; !plain && k-- > 0;) {
    Triangular::swap_rows(b, k, pivots[k]);
  }
}

}  // namespace common
