// Eigenvalues and eigenvectors of Hermitian matrices in lanes: reflections to a real tridiagonal,
// and then shifted QR.
#pragma once

#include <hyperfold/lanes/reflectors.hpp>
#include <hyperfold/lanes/rotations.hpp>

namespace hyperfold::lanes {
namespace detail {

/// Leaves the eigenvalues in d, and rotates the rows of `vectors`, which are `columns` long.
template <class P>
[[gnu::noinline]] Mask<P> diagonalise_tridiagonal(TwoDiagonals<P>& t, P* vectors, Index columns) {
  auto& d = t.d;
  auto& e = t.e;
  // Each lane's last unconverged 2×2 block, [[above, corner], [corner, last]].
  Simd<P> above{};
  Simd<P> last{};
  Simd<P> corner = filled<Simd<P>>(1);
  const auto inspect = [&](Index i, Mask<P> is_left) {
    above = select(is_left, d[i], above);
    last = select(is_left, d[i + 1], last);
    corner = select(is_left, e[i], corner);
  };
  // Build rotations from the shifted matrix's pivots: a bulge could underflow where e is tiny.
  const auto sweep = [&](Index first, Index end) {
    const Simd<P> offset = wilkinson_offset(above - last, corner);
    Simd<P> pivot = d[first] - last - offset;
    Rotation<P> before;
    for (Index i = first; i < end; ++i) {
      const Rotation<P> turn(pivot, e[i], e[i] != 0);
      const Simd<P> next = d[i + 1] - last - offset;
      const Simd<P> moved = turn.s * turn.s * (next + before.c * pivot);
      pivot = turn.c * next - turn.s * (before.c * e[i]);
      d[i] += moved;
      d[i + 1] -= moved;
      // Finish the previous step now, to overlap the latency of this step's root and divisions.
      if (i > first) {
        e[i - 1] = before.s * turn.length;
        before.apply(vectors, columns, i - 1);
      }
      before = turn;
    }
    e[end - 1] = before.s * pivot;
    before.apply(vectors, columns, end - 1);
  };
  return t.iterate(epsilon<RealOf<P>> * t.norm(), inspect, sweep);
}

/// Reduces column 0 to (β, 0, …) and reflects the square beside it from both sides. Returns β.
template <class P>
Simd<P> reduce_both_sides(const Matrix<P>& rest, P& tau) {
  const Vector<P> v = rest.column(0);
  const auto conjugate_v = [&] {
    for (Index i = 1; P::parts == 2 && i < v.size; ++i) {
      v[i] = conjugated(v[i]);
    }
  };
  tau = reduce_first_column(rest);
  conjugate_v();
  reflect(v, tau, rest.from(0, 1).transposed());
  conjugate_v();
  return v[0].re;
}

}  // namespace detail

/// Reads the lower triangle of `a`, and destroys it. Writes n ascending `values`, each with an
/// error relative to the largest. Unless `vectors` is empty it gets an eigenvector in each column,
/// and the workspace needs n² elements. Returns the lanes that are not finite, or did not converge.
template <AnyPack P>
[[nodiscard]] Mask<P> eigh(const Matrix<P>& a, RealPack<P>* values, const Matrix<P>& vectors = {},
                           RealPack<P>* workspace = nullptr) {
  const Index n = a.rows;
  if (n > largest_size) {
    return ~Mask<P>{};
  }
  for (Index i = 0; i < n; ++i) {
    a(i, i) = P(a(i, i).re);
    for (Index j = 0; j < i; ++j) {
      a(j, i) = conjugated(a(i, j));
    }
  }
  Simd<P> scale;
  Mask<P> failed = detail::normalise(a, scale);
  detail::TwoDiagonals<RealPack<P>> t(n);
  PerLine<P> tau;
  for (Index k = 0; k < n; ++k) {
    t.d[k] = a(k, k).re;
    t.e[k] = k + 1 < n ? detail::reduce_both_sides(a.from(k + 1, k), tau[k]) : Simd<P>{};
  }
  // The workspace gets an eigenvector of the tridiagonal in each row.
  set_identities(packed(workspace, vectors.columns, vectors.columns));
  failed |= detail::diagonalise_tridiagonal(t, workspace, vectors.columns);
  t.sort([](Simd<P> x, Simd<P> y) { return x < y; }, scale, values);
  if (vectors.columns > 0) {
    t.arrange(workspace, vectors);
    detail::reflect_by_all(a.from(1, 0), tau.data(), vectors.from(1, 0));
  }
  return failed;
}

}  // namespace hyperfold::lanes
