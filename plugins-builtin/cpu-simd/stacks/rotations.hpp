// What the QR iterations for eigenvalues and for singular values have in common.
#pragma once

#include "common/spectra.hpp"
#include "stacks/lanes.hpp"

namespace simd::stacks {

/// The rotation that takes (f, g) to (length, 0). Lanes that are not active get the identity, which
/// changes nothing but the signs of zeros.
template <class R>
struct Rotation {
  Rotation() = default;
  [[gnu::always_inline]] Rotation(Vec<R> f, Vec<R> g, IntVec<R> active) {
    const Vec<R> root = square_root(multiply_add(f, f, g * g));
    c = active < 0 ? f / root : broadcast<R>(1);
    s = active < 0 ? g / root : Vec<R>{};
    length = active < 0 ? root : f;
  }

  /// To rows i and i + 1 of a packed matrix, which may have no columns.
  [[gnu::always_inline]] void apply(Across<R>* rows, Index columns, Index i) const {
    Across<R>* const x = rows + i * columns;
    Across<R>* const y = x + columns;
    for (Index j = 0; j < columns; ++j) {
      const Vec<R> upper = rounded(x[j].re);
      const Vec<R> lower = rounded(y[j].re);
      x[j].re = multiply_add(c, upper, s * lower);
      y[j].re = multiply_add(c, lower, -(s * upper));
    }
  }

  Vec<R> c = broadcast<R>(1);
  Vec<R> s{};
  Vec<R> length{};
};

/// What to add to the last diagonal element of a symmetric 2×2 to get the nearer eigenvalue. `gap`
/// is the first diagonal element less the last, and the corner is not zero.
template <class V>
[[gnu::always_inline]] inline V wilkinson_offset(V gap, V corner) {
  const V half = gap / 2;
  const V reach = square_root(half * half + corner * corner);
  return -corner * corner / (half >= 0 ? half + reach : half - reach);
}

/// A real diagonal d, and the one beside it, e. Each lane deflates at its own pace: a sweep covers
/// what any lane has left, and passes over an e of zero without effect.
template <class R>
struct TwoDiagonals {
  explicit TwoDiagonals(Index size) : n(size) {}

  Vec<R> norm() const {
    Vec<R> largest{};
    for (Index i = 0; i < n; ++i) {
      largest = larger(largest, absolute(d[i]) + absolute(e[i]));
    }
    return largest;
  }

  /// Zeroes each e that is at most `negligible`, calls `inspect(i, is_left)` down the diagonal, and
  /// then `sweep(first, end)` for the range of those left, until there are none.
  template <class Inspect, class Sweep>
  [[gnu::always_inline]] void iterate(Vec<R> negligible, const Inspect& inspect,
                                      const Sweep& sweep) {
    Index first = 0;
    Index end = n - 1;
    for (Index sweeps = 0; sweeps < most_sweeps_per_value * n; ++sweeps) {
      unsigned left = 0;
      for (Index i = first; i < end; ++i) {
        const IntVec<R> is_left = absolute(e[i]) > negligible;
        e[i] = is_left < 0 ? e[i] : Vec<R>{};
        left |= static_cast<unsigned>(any_lane(is_left)) << i;
        inspect(i, is_left);
      }
      if (left == 0) {
        return;
      }
      first = std::countr_zero(left);
      end = std::bit_width(left);
      sweep(first, end);
    }
    common::fail_to_converge();
  }

  /// Finds where each d belongs, and writes it there times `scale`. Adding zero removes the sign of
  /// a zero, which a neighbour's further sweeps could change.
  template <class Precedes>
  void sort(const Precedes& precedes, Vec<R> scale, Across<R>* values) {
    std::fill_n(places.begin(), n, IntVec<R>{});
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < i; ++j) {
        const IntVec<R> exchanged = precedes(d[i], d[j]);
        places[j] -= exchanged;
        places[i] -= ~exchanged;
      }
    }
    for (Index i = 0; i < n; ++i) {
      const Vec<R> value = rounded(d[i] * scale) + 0;
      for (int lane = 0; lane < group_size<R>; ++lane) {
        values[places[i][lane]].re[lane] = value[lane];
      }
    }
  }

  /// Makes `target` an identity whose leading block has the rows of `vectors` as sorted columns.
  template <class T>
  [[gnu::noinline]] void arrange(const Across<R>* vectors, Lanes<T> target) const {
    set_identities(target);
    const Index count = n;
    for (Index j = 0; j < count; ++j) {
      for (int lane = 0; lane < group_size<R>; ++lane) {
        const Vector<Across<T>> column = target.column(places[j][lane]);
        for (Index i = 0; i < count; ++i) {
          column[i].re[lane] = vectors[j * count + i].re[lane] + R{0};
        }
      }
    }
  }

  Index n;
  PerLine<Vec<R>> d;
  /// The last is zero.
  PerLine<Vec<R>> e;
  PerLine<IntVec<R>> places;
};

/// Divides packed matrices by a power of two near their largest elements, and returns that. Fails
/// unless all are finite.
template <class T>
Vec<T> normalise(const Lanes<T>& a) {
  const Vec<T> largest = largest_element(a);
  if (any_lane(~(largest <= huge<T>))) {
    common::fail_not_finite();
  }
  const Vec<T> power = power_below(largest);
  scale_by(a, reciprocal_of_power(power));
  return power;
}

}  // namespace simd::stacks
