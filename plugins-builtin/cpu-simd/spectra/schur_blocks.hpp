// The 1x1 and 2x2 blocks on the diagonal of a Schur form: their eigenvalues, and exchanging them.
#pragma once

#include <numeric>

#include "common/shift_pair.hpp"
#include "spectra/short_reflector.hpp"

namespace simd::spectra {

template <class T>
Index block_size_from(Matrix<T> t, Index first) {
  return first + 1 < t.rows && t(first + 1, first) != T{} ? 2 : 1;
}

template <class T>
Index block_size_until(Matrix<T> t, Index end) {
  return end > 1 && t(end - 1, end - 2) != T{} ? 2 : 1;
}

/// A 2x2 block's eigenvalues are the mean of its diagonal ± scale √discriminant.
template <class T>
struct Quadratic {
  Real<T> scale;
  /// Half the difference of the diagonal elements, divided by the scale.
  T half_gap;
  /// The product of the other two elements, each divided by the scale.
  T coupling;
  T discriminant;

  Quadratic(Matrix<T> t, Index k) {
    const T half = (t(k, k) - t(k + 1, k + 1)) / Real<T>{2};
    scale = std::max({abs1(half), abs1(t(k, k + 1)), abs1(t(k + 1, k))});
    half_gap = half / scale;
    coupling = multiply(t(k, k + 1) / scale, t(k + 1, k) / scale);
    discriminant = multiply(half_gap, half_gap) + coupling;
  }
};

/// t = G t G and z = z G, for a reflector within the block from `first` up to `end`.
template <class T>
[[gnu::noinline]] void transform(const ShortReflector<T>& g, Matrix<T> t, Matrix<T> z, Index first,
                                 Index end) {
  reflect_rows(g, t, first, t.columns);
  reflect_columns(g, t, 0, end);
  reflect_columns(g, z, 0, z.rows);
}

/// Makes each 2x2 block triangular, unless it is real with a complex pair of eigenvalues.
template <class T>
void split_blocks(Matrix<T> t, Matrix<T> z) {
  for (Index k = 0; k + 1 < t.rows; ++k) {
    if (t(k + 1, k) == T{}) {
      continue;
    }
    const Quadratic<T> quadratic(t, k);
    if (!is_complex<T> && std::real(quadratic.discriminant) < 0) {
      continue;
    }
    const T root = std::sqrt(quadratic.discriminant);
    const bool opposed = std::real(multiply(conjugate(root), quadratic.half_gap)) < 0;
    T lead = quadratic.half_gap + (opposed ? -root : root);
    const T below = t(k + 1, k) / quadratic.scale;
    const T transfer = lead == T{} ? T{} : divide(quadratic.coupling, lead) * quadratic.scale;
    const T first = t(k, k) + transfer;
    const T second = t(k + 1, k + 1) - transfer;
    transform(ShortReflector<T>::clearing(lead, below, T{}, k, false), t, z, k, k + 2);
    t(k, k) = first;
    t(k + 1, k + 1) = second;
    t(k + 1, k) = T{};
  }
}

/// Overwrites `b` with the solution of a tiny system, by complete pivoting. A pivot smaller than
/// `least` is replaced by it.
template <class T, int N>
void solve_pivoted(T (&a)[N][N], T (&b)[N], Real<T> least) {
  int unknown[N];
  T reciprocal[N];
  std::iota(unknown, unknown + N, 0);
  for (int k = 0; k < N; ++k) {
    int row = k;
    int column = k;
    Real<T> largest = 0;
    for (int i = k; i < N; ++i) {
      for (int j = k; j < N; ++j) {
        const bool larger = abs1(a[i][j]) > largest;
        row = larger ? i : row;
        column = larger ? j : column;
        largest = std::max(largest, abs1(a[i][j]));
      }
    }
    std::swap(a[k], a[row]);
    std::swap(b[k], b[row]);
    std::swap(unknown[k], unknown[column]);
    for (int i = 0; i < N; ++i) {
      std::swap(a[i][k], a[i][column]);
    }
    const T pivot = largest < least ? T{least} : a[k][k];
    if constexpr (is_complex<T>) {
      const Real<T> scale = 1 / std::max(largest, least);  // A tiny pivot's square would underflow.
      reciprocal[k] = conjugate(pivot * scale) * (scale / abs2(pivot * scale));
    } else {
      reciprocal[k] = 1 / pivot;
    }
    for (int i = k + 1; i < N; ++i) {
      const T factor = multiply(a[i][k], reciprocal[k]);
      b[i] -= multiply(factor, b[k]);
      for (int j = k + 1; j < N; ++j) {
        a[i][j] -= multiply(factor, a[k][j]);
      }
    }
  }
  T x[N];
  for (int k = N; k-- > 0;) {
    for (int j = k + 1; j < N; ++j) {
      b[k] -= multiply(a[k][j], x[j]);
    }
    x[k] = multiply(b[k], reciprocal[k]);
  }
  for (int k = 0; k < N; ++k) {
    b[unknown[k]] = x[k];
  }
}

/// Exchanges the real PxP block at k and the QxQ block after it (Bai and Demmel), unless their
/// eigenvalues are too close for that to be stable. Returns whether it did.
template <class R, int P, int Q>
bool exchange_real_blocks(Matrix<R> t, Matrix<R> z, Index k) {
  constexpr int size = P + Q;
  R elements[size * size];
  const Matrix<R> both{elements, size, size, 1, size};
  copy(t.block(k, k, size, size), both);
  R largest = 0;
  for (const R element : elements) {
    largest = std::max(largest, std::abs(element));
  }
  const R rounding = std::max(epsilon<R> * largest, common::negligible<R>);

  // If T₁₁ X − X T₂₂ = T₁₂, the columns of (X; −I) span the invariant subspace of T₂₂.
  R system[P * Q][P * Q];
  R x[P * Q];
  for (int e = 0; e < P * Q; ++e) {
    x[e] = both(e % P, P + e / P);
    for (int f = 0; f < P * Q; ++f) {
      system[e][f] = (e / P == f / P ? both(e % P, f % P) : 0) -
                     (e % P == f % P ? both(P + f / P, P + e / P) : 0);
    }
  }
  solve_pivoted(system, x, rounding);
  R subspace[Q][size + 1]{};
  for (int j = 0; j < Q; ++j) {
    std::copy_n(x + j * P, P, subspace[j]);
    subspace[j][P + j] = -1;
  }
  ShortReflector<R> steps[Q];
  for (int j = 0; j < Q; ++j) {
    R* column = subspace[j] + j;
    steps[j] = ShortReflector<R>::clearing(column[0], column[1], P == 2 ? column[2] : 0, j, P == 2);
    const Reflecting<R, R> action(steps[j], false);
    if (j + 1 < Q) {
      action.template apply<P == 2>(subspace[Q - 1], 1);
    }
    for (int i = 0; i < size; ++i) {
      action.template apply<P == 2>(&both(j, i), 1);
    }
    for (int i = 0; i < size; ++i) {
      action.template apply<P == 2>(&both(i, j), size);
    }
  }
  for (int e = 0; e < P * Q; ++e) {
    if (!(std::abs(both(Q + e % P, e / P)) <= 10 * rounding)) {
      return false;
    }
  }
  for (ShortReflector<R>& g : steps) {
    g.at += static_cast<std::int32_t>(k);
    transform(g, t, z, k, k + size);
  }
  fill(t.block(k + Q, k, P, Q), R{});
  return true;
}

/// Exchanges the blocks of sizes p and q that start at k. Returns whether it could.
template <class T>
bool exchange_blocks(Matrix<T> t, Matrix<T> z, Index k, Index p, Index q) {
  if constexpr (!is_complex<T>) {
    if (p + q > 2) {
      return (p == 1   ? exchange_real_blocks<T, 1, 2>
              : q == 1 ? exchange_real_blocks<T, 2, 1>
                       : exchange_real_blocks<T, 2, 2>)(t, z, k);
    }
  }
  const T first = t(k, k);
  const T second = t(k + 1, k + 1);
  T lead = t(k, k + 1);
  transform(ShortReflector<T>::clearing(lead, second - first, T{}, k, false), t, z, k, k + 2);
  t(k, k) = second;
  t(k + 1, k + 1) = first;
  t(k + 1, k) = T{};
  return true;
}

}  // namespace simd::spectra
