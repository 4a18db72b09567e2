#pragma once

#include "common/norms.hpp"

namespace common {

/// Overwrites `a` with D⁻¹ a D, with powers of two in D that even out its rows and columns. That
/// lowers the norm, and with it the errors, when the unknowns have very different units.
/// `scales` starts as ones and becomes D. Returns whether anything changed.
template <class T>
bool balance(Matrix<T> a, Vector<Real<T>> scales) {
  using R = Real<T>;
  constexpr int widest = std::numeric_limits<R>::max_exponent / 3;
  for (bool changed = true; changed;) {
    changed = false;
    for (Index k = 0; k < a.rows; ++k) {
      const R column = vector_norm<T>(a.column(k));
      const R row = vector_norm<T>(a.row(k));
      if (column == 0 || row == 0) {
        continue;
      }
      const int so_far = std::ilogb(scales[k]);
      const R factor = std::scalbn(R{1}, std::clamp((std::ilogb(row) - std::ilogb(column)) / 2,
                                                    -widest - so_far, widest - so_far));
      if (column * factor + row / factor < R{0.9} * (column + row)) {
        changed = true;
        scales[k] *= factor;
        for (Index i = 0; i < a.rows; ++i) {
          a(i, k) *= i == k ? 1 : factor;
          a(k, i) /= i == k ? 1 : factor;
        }
      }
    }
  }
  return std::any_of(scales.data, scales.data + scales.size, [](R scale) { return scale != 1; });
}

}  // namespace common
