// The SVD in lanes: reflections to a real bidiagonal, and then implicitly shifted QR.
#pragma once

#include <hyperfold/lanes/reflectors.hpp>
#include <hyperfold/lanes/rotations.hpp>

namespace hyperfold::lanes {
namespace detail {

/// The bidiagonal is scaled to about this norm. A bulge as small as ε⁴ times the norm still
/// matters, and its square must not underflow even in single precision.
template <class R>
inline constexpr R bidiagonal_norm = 0x1p50;

/// Leaves the singular values in d, with either sign, and rotates the rows of `left` and `right`,
/// which are `columns` long.
template <class P>
[[gnu::noinline]] Mask<P> diagonalise_bidiagonal(TwoDiagonals<P>& b, P* left, P* right,
                                                 Index columns) {
  using R = RealOf<P>;
  constexpr R down = 1 / bidiagonal_norm<R>;
  constexpr R least_bulge = sizeof(R) == 4 ? 0x1p-62 : 0x1p-510;
  auto& d = b.d;
  auto& e = b.e;
  const Simd<P> negligible = epsilon<R> * b.norm();
  // Each lane's last two unconverged columns are (over, above, 0) and (0, corner, last).
  Simd<P> over{};
  Simd<P> above = filled<Simd<P>>(bidiagonal_norm<R>);
  Simd<P> corner = above;
  Simd<P> last{};
  Mask<P> singular{};
  const auto inspect = [&](Index i, Mask<P> is_left) {
    over = select(is_left, i > 0 ? e[i - 1] : Simd<P>{}, over);
    above = select(is_left, d[i], above);
    corner = select(is_left, e[i], corner);
    last = select(is_left, d[i + 1], last);
    singular |= is_left & ((absolute(d[i]) <= negligible) | (absolute(d[i + 1]) <= negligible));
  };
  const auto squares_apart = [](Simd<P> x, Simd<P> y) { return (x - y) * down * (x + y); };
  const auto sweep = [&](Index first, Index end) {
    // A negligible d stops a shifted sweep, but an unshifted sweep moves that d to the bottom.
    const Mask<P> unshifted = std::exchange(singular, Mask<P>{});
    // The shift minus last². Adding last² would round away the differences within a cluster.
    const Simd<P> offset =
        corner * down * corner +
        bidiagonal_norm<R> *
            wilkinson_offset((squares_apart(above, last) + squares_apart(over, corner)) * down,
                             above * down * (corner * down));
    Simd<P> f{};
    Simd<P> g{};
    Mask<P> continues{};
    Mask<P> is_left = e[first] != 0;
    Rotation<P> of_rows;
    for (Index i = first; i < end; ++i) {
      f = select(continues, f, select(unshifted, d[i], squares_apart(d[i], last) - offset));
      g = select(continues, g, select(unshifted, e[i], d[i] * down * e[i]));
      const Mask<P> active = absolute(g) > least_bulge;
      const Rotation<P> of_columns(f, g, active);
      // Apply the previous row rotation now, to overlap the latency of this step's divisions.
      if (i > first) {
        e[i - 1] = select(continues, of_columns.length, Simd<P>{});
        of_rows.apply(left, columns, i - 1);
      }
      // Without a shift this is exactly zero. Its rounding error would spoil small values.
      const Simd<P> beside =
          select(unshifted & active, Simd<P>{}, of_columns.c * e[i] - of_columns.s * d[i]);
      const Simd<P> bulge = of_columns.s * d[i + 1];
      const Simd<P> next = of_columns.c * d[i + 1];
      of_rows = Rotation<P>(of_columns.c * d[i] + of_columns.s * e[i], bulge,
                            absolute(bulge) > least_bulge);
      of_columns.apply(right, columns, i);
      d[i] = of_rows.length;
      f = of_rows.c * beside + of_rows.s * next;
      d[i + 1] = of_rows.c * next - of_rows.s * beside;
      continues = std::exchange(is_left, e[i + 1] != 0);
      g = of_rows.s * e[i + 1];
      e[i + 1] *= of_rows.c;
    }
    e[end - 1] = f;
    of_rows.apply(left, columns, end - 1);
  };
  return b.iterate(negligible, inspect, sweep);
}

}  // namespace detail

/// For a square or tall m×n `a`, which it destroys. Writes n descending `values`, each with an
/// error relative to the largest. Unless they are empty, `u` is m×n or m×m, `vh` is n×n, and the
/// workspace needs 2n² elements. Returns the lanes that are not finite, or did not converge.
template <AnyPack P>
[[nodiscard]] Mask<P> svd(const Matrix<P>& a, RealPack<P>* values, const Matrix<P>& u = {},
                          const Matrix<P>& vh = {}, RealPack<P>* workspace = nullptr) {
  using R = RealOf<P>;
  const Index n = a.columns;
  if (n > std::min(largest_size, a.rows)) {
    return ~Mask<P>{};
  }
  Simd<P> scale;
  Mask<P> failed = detail::normalise(a, scale);
  detail::TwoDiagonals<RealPack<P>> b(n);
  PerLine<P> left_tau;
  PerLine<P> right_tau;
  // Reflecting the transpose gives A = Q B Pᵀ, so nothing is conjugated.
  for (Index k = 0; k < n; ++k) {
    left_tau[k] = detail::reduce_first_column(a.from(k, k));
    b.d[k] = a(k, k).re;
    b.e[k] = Simd<P>{};
    if (k + 1 < n) {
      right_tau[k] = detail::reduce_first_column(a.from(k, k + 1).transposed());
      b.e[k] = a(k, k + 1).re;
    }
  }
  const Simd<P> down =
      power_below(larger(b.norm(), filled<Simd<P>>(epsilon<R>))) / detail::bidiagonal_norm<R>;
  for (Index k = 0; k < n; ++k) {
    b.d[k] *= reciprocal_of_power(down);
    b.e[k] *= reciprocal_of_power(down);
  }
  // The rows of `left` and `right` receive the bidiagonal's singular vectors.
  const auto left = packed(workspace, vh.rows, vh.rows);
  const auto right = packed(workspace + vh.rows * vh.rows, vh.rows, vh.rows);
  set_identities(left);
  set_identities(right);
  failed |= detail::diagonalise_bidiagonal(b, left.data, right.data, vh.rows);
  for (Index k = 0; k < n; ++k) {
    for (Index j = 0; j < vh.rows; ++j) {
      right(k, j) = choose(b.d[k] < 0, -right(k, j), right(k, j));
    }
    b.d[k] = absolute(b.d[k]) * down;
  }
  b.sort([](Simd<P> x, Simd<P> y) { return x > y; }, scale, values);
  if (vh.rows > 0) {
    b.arrange(left.data, u);
    detail::reflect_by_all(a, left_tau.data(), u);
    b.arrange(right.data, vh.transposed());
    detail::reflect_by_all(a.from(0, 1).transposed(), right_tau.data(), vh.from(0, 1).transposed());
  }
  return failed;
}

}  // namespace hyperfold::lanes
