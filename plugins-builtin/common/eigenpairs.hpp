// Eigenvalues and eigenvectors of any square matrix, from its Schur form, in plain loops.
#pragma once

#include "common/balance.hpp"
#include "common/eigenvectors.hpp"
#include "common/schur.hpp"
#include "common/schur_form.hpp"

namespace common {

/// The eigenvector of a triangle for its kth eigenvalue, in x[0..k].
template <class Z>
void substitute_back(Matrix<Z> t, Index k, Z* x) {
  using R = Real<Z>;
  // A repeated eigenvalue gives a zero divisor. Replace it with one the size of a rounding error.
  const R least = std::max(epsilon<R> * abs1(t(k, k)), negligible<R>);
  std::fill_n(x, k, Z{});
  x[k] = 1;
  for (Index j = k; j > 0; --j) {
    for (Index i = 0; i < j; ++i) {
      x[i] -= multiply(t(i, j), x[j]);
    }
    const Z gap = t(j - 1, j - 1) - t(k, k);
    const Z divisor = abs1(gap) < least ? Z(least) : gap;
    const Z sum = x[j - 1];
    if (abs1(sum) > 1024 * abs1(divisor)) {
      // Shrink the whole vector first, since the quotient could overflow.
      const R factor = abs1(divisor) / abs1(sum);
      std::transform(x, x + k + 1, x, [factor](Z element) { return element * factor; });
      x[j - 1] = divide(sum / abs1(sum), divisor / abs1(divisor));
    } else {
      x[j - 1] = divide(sum, divisor);
    }
  }
}

/// Destroys the packed, column-major `a`. Writes normalised eigenvectors unless `vectors` has no
/// rows. Returns whether balancing scaled the matrix.
template <class T>
bool find_eigenpairs(const Call& call, Matrix<T> a, Complex<T>* values,
                     Matrix<Complex<T>> vectors) {
  using Z = Complex<T>;
  const Index n = a.rows;
  Scratch scratch(call);
  auto* order = scratch.array<Index>(n);
  const Vector<Real<T>> scales = scratch.vector<Real<T>>(n);
  const Coupled coupled = isolate_eigenvalues(call, a, order);
  const bool scaled = balance(a, coupled, scales);
  if (!is_hessenberg(a)) {
    put_largest_first(call, a, coupled, order, scales);
  }
  const Matrix<T> schur_vectors = by_columns<T>(scratch, vectors.rows, vectors.columns);
  Schur<T>(a, schur_vectors).compute(call);

  const Matrix<Z> t = by_columns<Z>(scratch, n, n);
  const Matrix<Z> z = by_columns<Z>(scratch, vectors.rows, vectors.columns);
  copy(a, t);
  copy(schur_vectors, z);
  for (Index k = 0; k < n; ++k) {
    if (k + 1 < n && t(k + 1, k) != Z{}) {
      SchurForm<Z>{t, z}.split_block(k, !is_complex<T>);
    }
    values[k] = t(k, k);
  }

  Z* x = scratch.array<Z>(n);
  for (Index k = 0; k < vectors.columns; ++k) {
    call.check_cancelled();
    const Vector<Z> vector = vectors.column(k);
    const bool second_of_pair =
        !is_complex<T> && values[k].imag() != 0 && k > 0 && a(k, k - 1) != T{};
    if (!second_of_pair) {
      substitute_back(t, k, x);
    }
    for (Index i = 0; i < n; ++i) {
      const auto term = [&](Index j) { return multiply(z(i, j), x[j]); };
      vector[order[i]] = second_of_pair ? conjugate(vectors(order[i], k - 1))
                                        : scales[i] * pairwise_sum<Z>(0, k + 1, term);
    }
    if (!second_of_pair) {
      normalise_eigenvector(vector, !is_complex<T> && values[k].imag() == 0);
    }
  }
  return scaled;
}

}  // namespace common
