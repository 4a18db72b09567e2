// What the QR iterations for eigenvalues and for singular values have in common.
#pragma once

#include <hyperfold/lanes/pack.hpp>

namespace hyperfold::lanes::detail {

/// The rotation that takes (f, g) to (length, 0). Lanes that are not active get the identity, which
/// changes nothing but the signs of zeros.
template <class P>
struct Rotation {
  Rotation() = default;
  [[gnu::always_inline]] Rotation(Simd<P> f, Simd<P> g, Mask<P> active) {
    const Simd<P> root = square_root(multiply_add(f, f, g * g));
    c = select(active, f / root, filled<Simd<P>>(1));
    s = select(active, g / root, Simd<P>{});
    length = select(active, root, f);
  }

  /// Rotates rows i and i + 1 of a packed matrix. `columns` may be 0.
  [[gnu::always_inline]] void apply(P* rows, Index columns, Index i) const {
    P* const x = rows + i * columns;
    P* const y = x + columns;
    for (Index j = 0; j < columns; ++j) {
      const Simd<P> upper = rounded(x[j].re);
      const Simd<P> lower = rounded(y[j].re);
      x[j].re = multiply_add(c, upper, s * lower);
      y[j].re = multiply_add(c, lower, -(s * upper));
    }
  }

  Simd<P> c = filled<Simd<P>>(1);
  Simd<P> s{};
  Simd<P> length{};
};

/// What to add to the last diagonal element of a symmetric 2×2 to get the nearer eigenvalue. `gap`
/// is the first diagonal element less the last, and the corner is not zero.
template <class V>
[[gnu::always_inline]] inline V wilkinson_offset(V gap, V corner) {
  const V half = gap / 2;
  const V reach = square_root(half * half + corner * corner);
  return -corner * corner / select(half >= 0, half + reach, half - reach);
}

/// A real diagonal d and off-diagonal e. Lanes deflate independently: a sweep covers every index
/// that is unconverged in any lane, and has no effect in a lane where e is zero.
template <class P>
struct TwoDiagonals {
  using R = RealOf<P>;
  /// The iteration limit. About two sweeps per value are typical.
  static constexpr Index most_sweeps_per_value = 30;

  explicit TwoDiagonals(Index size) : n(size) {}

  Simd<P> norm() const {
    Simd<P> largest{};
    for (Index i = 0; i < n; ++i) {
      largest = larger(largest, absolute(d[i]) + absolute(e[i]));
    }
    return largest;
  }

  /// Repeats until all of e is zero: zeroes each e[i] up to `negligible`, calls `inspect(i,
  /// is_left)` with the lanes where e[i] remains, then calls `sweep(first, end)` on the range that
  /// remains. Returns the lanes that did not converge.
  template <class Inspect, class Sweep>
  [[gnu::always_inline]] Mask<P> iterate(Simd<P> negligible, const Inspect& inspect,
                                         const Sweep& sweep) {
    Index first = 0;
    Index end = n - 1;
    for (Index sweeps = 0; sweeps < most_sweeps_per_value * n; ++sweeps) {
      unsigned left = 0;
      for (Index i = first; i < end; ++i) {
        const Mask<P> is_left = absolute(e[i]) > negligible;
        e[i] = select(is_left, e[i], Simd<P>{});
        left |= static_cast<unsigned>(any_lane(is_left)) << i;
        inspect(i, is_left);
      }
      if (left == 0) {
        return Mask<P>{};
      }
      first = std::countr_zero(left);
      end = std::bit_width(left);
      sweep(first, end);
    }
    Mask<P> failed{};
    for (Index i = first; i < end; ++i) {
      failed |= absolute(e[i]) > negligible;
    }
    return failed;
  }

  /// Writes d · scale to `values` in sorted order, and records the order in `places`. Adding zero
  /// turns −0 into +0: extra sweeps for another lane's sake could change the sign of a zero.
  template <class Precedes>
  void sort(const Precedes& precedes, Simd<P> scale, P* values) {
    std::fill_n(places.begin(), n, Mask<P>{});
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < i; ++j) {
        const Mask<P> exchanged = precedes(d[i], d[j]);
        places[j] -= exchanged;
        places[i] -= ~exchanged;
      }
    }
    for (Index i = 0; i < n; ++i) {
      const Simd<P> value = rounded(d[i] * scale) + 0;
      for (Index k = 0; k < n && is_short(); ++k) {
        values[k].re =
            i == 0 ? value : select(places[i] == static_cast<Bits<R>>(k), value, values[k].re);
      }
      for (int lane = 0; lane < P::width && !is_short(); ++lane) {
        values[places[i][lane]].re[lane] = value[lane];
      }
    }
  }

  /// Makes `target` an identity whose leading block has the rows of `vectors` as sorted columns.
  template <class Target>
  [[gnu::noinline]] void arrange(const P* vectors, Matrix<Target> target) const {
    set_identities(target);
    const Index count = n;
    for (Index j = 0; j < count; ++j) {
      for (Index k = 0; k < count && is_short(); ++k) {
        const Mask<P> belongs = places[j] == static_cast<Bits<R>>(k);
        for (Index i = 0; i < count; ++i) {
          target(i, k).re = select(belongs, vectors[j * count + i].re + 0, target(i, k).re);
        }
      }
      for (int lane = 0; lane < P::width && !is_short(); ++lane) {
        const Vector<Target> column = target.column(places[j][lane]);
        for (Index i = 0; i < count; ++i) {
          column[i].re[lane] = vectors[j * count + i].re[lane] + R{0};
        }
      }
    }
  }

  /// Whether offering each value to every place is quicker than moving it one lane at a time.
  bool is_short() const { return n * sizeof(R) <= native_bytes; }

  Index n;
  PerLine<Simd<P>> d;
  /// e[n − 1] is zero.
  PerLine<Simd<P>> e;
  PerLine<Mask<P>> places;
};

/// Divides each matrix by a power of two near its largest element, which `power` receives. Returns
/// the lanes that are not finite, after zeroing them so that they do not prolong the iteration.
template <class P>
Mask<P> normalise(const Matrix<P>& a, Simd<P>& power) {
  const Simd<P> largest = largest_element(a);
  const Mask<P> failed = ~(largest <= huge<RealOf<P>>);
  for (Index i = any_lane(failed) ? a.rows * a.columns : 0; i-- > 0;) {
    a.data[i] = choose(failed, zeros<P>(), a.data[i]);
  }
  power = power_below(largest);
  scale_by(a, reciprocal_of_power(power));
  return failed;
}

}  // namespace hyperfold::lanes::detail
