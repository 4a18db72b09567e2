// Eigenvalues and eigenvectors of any square matrices in lanes, from their Schur forms.
#pragma once

#include <hyperfold/lanes/schur.hpp>

namespace hyperfold::lanes {

template <class P>
using ComplexPack = Pack<std::complex<RealOf<P>>, P::width>;

namespace detail {

/// Sets `vector` to z times the kth eigenvector of the triangle `t`, with unit length and a largest
/// component that is real and positive. Returns the lanes in which it overflowed.
template <class Z>
[[gnu::noinline]] Mask<Z> find_eigenvector(const Matrix<Z>& t, const Matrix<Z>& z, Index k,
                                           Mask<Z> is_real, const Vector<Z>& vector) {
  using R = RealOf<Z>;
  PerLine<Z> x;
  x[k] = Z(filled<Simd<Z>>(1));
  // A repeated eigenvalue gives a zero divisor. Replace it with one the size of a rounding error.
  const Simd<Z> least = epsilon<R> * larger(size_of(t(k, k)), filled<Simd<Z>>(R{1} / 64));
  for (Index i = k; i-- > 0;) {
    const Z gap = t(k, k) - t(i, i);
    const Z inverse = reciprocal(choose(size_of(gap) < least, Z(least), gap));
    Z sum = t(i, k);
    for (Index j = k - 1; j > i; --j) {
      sum = plus_product(sum, t(i, j), x[j]);
    }
    x[i] = sum * inverse;
  }
  Simd<Z> largest{};
  Z peak = zeros<Z>();
  Mask<Z> place{};
  for (Index i = 0; i < z.rows; ++i) {
    Z sum = z(i, k);
    for (Index j = 0; j < k; ++j) {
      sum = plus_product(sum, z(i, j), x[j]);
    }
    vector[i] = sum;
    const Simd<Z> size = squared_size(sum);
    peak = choose(size > largest, sum, peak);
    place = select(size > largest, Mask<Z>{} + static_cast<Bits<R>>(i), place);
    largest = larger(largest, size);
  }
  const Z phase = conjugated(peak) / square_root(largest);
  Simd<Z> squares{};
  for (Index i = 0; i < z.rows; ++i) {
    vector[i] = vector[i] * phase;
    vector[i].im = select(is_real | (place == static_cast<Bits<R>>(i)), Simd<Z>{}, vector[i].im);
    squares += squared_size(vector[i]);
  }
  const Simd<Z> factor = 1 / square_root(squares);
  for (Index i = 0; i < z.rows; ++i) {
    vector[i] = restored(vector[i], factor);
  }
  return ~(squares < huge<R> / 4);
}

}  // namespace detail

/// Destroys `a`, and writes its n eigenvalues. Unless `vectors` is empty it gets an eigenvector in
/// each column, of unit length and with a largest component that is real and positive. The
/// workspace needs 3n² elements. Nothing is balanced, so errors are relative to the largest
/// element. Returns the lanes that are not finite, did not converge, or whose vectors overflowed.
template <AnyPack P>
[[nodiscard]] Mask<P> eig(const Matrix<P>& a, ComplexPack<P>* values,
                          const Matrix<ComplexPack<P>>& vectors, ComplexPack<P>* workspace) {
  using Z = ComplexPack<P>;
  constexpr bool is_real = P::parts == 1;
  const Index n = a.rows;
  if (n > largest_size) {
    return ~Mask<P>{};
  }
  const auto basis = packed(reinterpret_cast<P*>(workspace), vectors.rows, vectors.rows);
  Simd<P> scale;
  Mask<P> failed = detail::reduce_to_blocks(a, basis, scale);
  const auto as_complex = [](const Matrix<P>& x, Z* room) {
    if constexpr (is_real) {
      std::transform(x.data, x.data + x.rows * x.rows, room, [](const P& y) { return Z(y.re); });
      return packed(room, x.rows, x.rows);
    } else {
      return x;
    }
  };
  const Matrix<Z> t = as_complex(a, workspace + n * n);
  const Matrix<Z> z = as_complex(basis, workspace + 2 * n * n);
  for (Index k = 0; k < n; ++k) {
    if (k + 1 < n) {
      detail::split_block(t, z, k, is_real);
    }
    values[k] = detail::restored(t(k, k), scale);
  }
  Mask<P> is_second{};
  for (Index k = 0; k < vectors.columns; ++k) {
    failed |=
        detail::find_eigenvector(t, z, k, is_real ? t(k, k).im == 0 : Mask<P>{}, vectors.column(k));
    for (Index i = 0; is_real && i < n; ++i) {
      Z& element = vectors(i, k);
      element = choose(is_second, conjugated(vectors(i, std::max<Index>(k - 1, 0))), element);
    }
    is_second = ~is_second & (t(k, k).im != 0);
  }
  return failed;
}

}  // namespace hyperfold::lanes
