// Householder reduction to a real tridiagonal matrix, then implicit QR with Wilkinson's shift.
#pragma once

#include "common/spectra.hpp"
#include "spectra/transforms.hpp"

namespace scalar {

/// a = Hᴴ a H on the lower triangle, as a − v wᴴ − w vᴴ.
template <class T>
void reflect_hermitian(Matrix<T> a, const T* v, T tau, T* w) {
  const Index n = a.rows;
  std::fill_n(w, n, T{});
  for (Index j = 0; j < n; ++j) {
    w[j] += std::real(a(j, j)) * v[j];
    for (Index i = j + 1; i < n; ++i) {
      w[i] += multiply(a(i, j), v[j]);
      w[j] += multiply(conjugate(a(i, j)), v[i]);
    }
  }
  const Real<T> quadratic = common::pairwise_sum<Real<T>>(
      0, n, [&](Index i) { return std::real(multiply(conjugate(v[i]), w[i])); });
  for (Index i = 0; i < n; ++i) {
    w[i] = multiply(tau, w[i]) - abs2(tau) * quadratic / 2 * v[i];
  }
  for (Index j = 0; j < n; ++j) {
    for (Index i = j; i < n; ++i) {
      a(i, j) -= multiply(v[i], conjugate(w[j])) + multiply(w[i], conjugate(v[j]));
    }
  }
}

/// One implicit QR step, which chases a bulge from `first` down to `last`.
template <class T>
void tridiagonal_step(const Band<Real<T>>& band, Index first, Index last, Matrix<T> vectors) {
  using R = Real<T>;
  R* d = band.diagonal;
  R* e = band.beside;
  R lead = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
  R bulge = e[first];
  for (Index k = first; k < last; ++k) {
    const Rotation<R> g(lead, bulge);
    if (k > first) {
      e[k - 1] = g.length;
    }
    // Written as a transfer between the two diagonal elements, which keeps their sum.
    const R mixed = g.s * (d[k + 1] - d[k]) + 2 * g.c * e[k];
    d[k] += g.s * mixed;
    d[k + 1] -= g.s * mixed;
    e[k] = g.c * mixed - e[k];
    lead = e[k];
    if (k + 1 < last) {
      bulge = g.s * e[k + 1];
      e[k + 1] *= g.c;
    }
    g.apply_to_columns(vectors, k, k + 1);
  }
}

template <class T>
void solve_hermitian(const Call& call, Matrix<T> a, Real<T>* values, Matrix<T> vectors) {
  const Index n = a.rows;
  Scratch scratch(call);
  const Band<Real<T>> band{values, scratch.array<Real<T>>(n), n};
  T* tau = scratch.array<T>(n);
  T* work = scratch.array<T>(n);
  for (Index k = 0; k + 1 < n; ++k) {
    call.check_cancelled();
    const Vector<T> below = a.column(k).from(k + 1);
    tau[k] = Reflector<T>::annihilating(below).tau;
    band.beside[k] = std::real(std::exchange(below[0], T{1}));
    reflect_hermitian(a.from(k + 1, k + 1), below.data, tau[k], work);
  }
  for (Index k = 0; k < n; ++k) {
    values[k] = std::real(a(k, k));
  }
  if (vectors.data != nullptr) {
    accumulate<T>(call, a, tau, n - 1, 1, vectors);
  }
  if (!band.iterate(
          call, [&](Index first, Index last) { tridiagonal_step(band, first, last, vectors); })) {
    common::fail_to_converge();
  }
  band.sort(std::less(), [&](Index i, Index j) { swap_columns(vectors, i, j); });
}

}  // namespace scalar
