#pragma once

#include "kernels.hpp"

namespace scalar {

struct Triangular {
  /// Overwrites `b` with t⁻¹ b by substitution, reading one triangle of `t`.
  template <class T>
  static void solve(const Call&, Conjugable<T> t, bool lower, bool unit_diagonal, Matrix<T> b) {
    const Index n = b.rows;
    for (Index step = 0; step < n; ++step) {
      const Index i = lower ? step : n - 1 - step;
      for (Index k = lower ? 0 : i + 1; k < (lower ? i : n); ++k) {
        const T factor = t(i, k);
        for (Index j = 0; j < b.columns; ++j) {
          b(i, j) -= multiply(factor, b(k, j));
        }
      }
      for (Index j = 0; !unit_diagonal && j < b.columns; ++j) {
        b(i, j) = divide(b(i, j), t(i, i));
      }
    }
  }

  template <class T>
  static void swap_rows(Matrix<T> b, Index i, Index j) {
    swap_elements(b.row(i), b.row(j));
  }
};

}  // namespace scalar
