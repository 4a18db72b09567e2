// Blocked QR and bidiagonalisation, from libflame's panel routines. Its own real drivers have the
// faults noted in routines.hpp, and it keeps no other version of these two.
#pragma once

#include "common/pace.hpp"
#include "common/working_copy.hpp"
#include "routines.hpp"

namespace flame {

/// Wider panels make the updates faster, and the panels themselves slower.
inline constexpr Index panel_width = 32;

/// Leaves LAPACK's compact form in the column-major `a`.
template <class T>
void reduce_to_triangle(const Call& call, Matrix<T> a, T* tau) {
  const Index steps = std::min(a.rows, a.columns);
  const Index lead = a.column_stride;
  Scratch scratch(call);
  T* triangle = scratch.array<T>(panel_width * panel_width);
  T* work = scratch.array<T>(panel_width * a.columns);
  for (Index first = 0; first < steps; first += panel_width) {
    call.check_cancelled();
    const Matrix<T> rest = a.from(first, first);
    const Index width = std::min(panel_width, steps - first);
    common::Pace pace(call);
    for (Index k = 0; k < width; ++k) {
      pace.spend(rest.rows * (width - k));
      T* column = &rest(k, k);
      larfg.call<T>(rest.rows - k, column, column + 1, Index{1}, tau + first + k);
      const T beta = std::exchange(*column, T{1});
      if (k + 1 < width) {
        larf.call<T>('L', rest.rows - k, width - k - 1, column, Index{1}, conjugate(tau[first + k]),
                     column + lead, lead, work);
      }
      *column = beta;
    }
    if (const Index columns = rest.columns - width; columns > 0) {
      larft.call<T>('F', 'C', rest.rows, width, rest.data, lead, tau + first, triangle,
                    panel_width);
      larfb.call<T>('L', is_complex<T> ? 'C' : 'T', 'F', 'C', rest.rows, columns, width, rest.data,
                    lead, triangle, panel_width, &rest(0, width), lead, work, columns);
    }
  }
}

/// For a square or tall column-major `a`, which is left holding the reflectors.
template <class T>
void reduce_to_bidiagonal(const Call& call, Matrix<T> a, Real<T>* diagonal, Real<T>* beside,
                          T* left_tau, T* right_tau) {
  const Index lead = a.column_stride;
  Scratch scratch(call);
  T* x = scratch.array<T>(panel_width * a.rows);
  T* y = scratch.array<T>(panel_width * a.columns);
  for (Index first = 0; first < a.columns; first += panel_width) {
    call.check_cancelled();
    const Matrix<T> rest = a.from(first, first);
    const Index width = std::min(panel_width, rest.columns);
    labrd.call<T>(rest.rows, rest.columns, width, rest.data, lead, diagonal + first, beside + first,
                  left_tau + first, right_tau + first, x, a.rows, y, a.columns);
    if (const Index columns = rest.columns - width; columns > 0) {
      // The panel's two-sided transformation reaches the rest as A − V Yᴴ − X Uᴴ.
      const Index rows = rest.rows - width;
      T* trailing = &rest(width, width);
      gemm.call<T>('N', 'C', rows, columns, width, T{-1}, &rest(width, 0), lead, y + width,
                   a.columns, T{1}, trailing, lead);
      gemm.call<T>('N', 'N', rows, columns, width, T{-1}, x + width, a.rows, &rest(0, width), lead,
                   T{1}, trailing, lead);
    }
  }
}

}  // namespace flame
