// The SVD in lanes: reflections to a real bidiagonal, and then implicitly shifted QR.
#pragma once

#include "stacks/reflectors.hpp"
#include "stacks/rotations.hpp"

namespace simd::stacks {

/// The norm that a bidiagonal is given. A bulge that matters can be ε⁴ of it, and its square must
/// not underflow even in single precision.
template <class R>
inline constexpr R bidiagonal_norm = 0x1p50;

/// Leaves the singular values in d, with either sign, and rotates the rows of `left` and `right`,
/// which are `columns` long.
template <class R>
[[gnu::noinline]] void diagonalise_bidiagonal(TwoDiagonals<R>& b, Across<R>* left, Across<R>* right,
                                              Index columns) {
  constexpr R down = 1 / bidiagonal_norm<R>;
  constexpr R least_bulge = sizeof(R) == 4 ? 0x1p-62 : 0x1p-510;
  auto& d = b.d;
  auto& e = b.e;
  const Vec<R> negligible = epsilon<R> * b.norm();
  // The last two columns that each lane has left are (over, above, 0) and (0, corner, last).
  Vec<R> over{};
  Vec<R> above = broadcast(bidiagonal_norm<R>);
  Vec<R> corner = above;
  Vec<R> last{};
  IntVec<R> singular{};
  const auto inspect = [&](Index i, IntVec<R> is_left) {
    over = is_left < 0 ? (i > 0 ? e[i - 1] : Vec<R>{}) : over;
    above = is_left < 0 ? d[i] : above;
    corner = is_left < 0 ? e[i] : corner;
    last = is_left < 0 ? d[i + 1] : last;
    singular |= is_left & ((absolute(d[i]) <= negligible) | (absolute(d[i + 1]) <= negligible));
  };
  const auto squares_apart = [](Vec<R> x, Vec<R> y) { return (x - y) * down * (x + y); };
  const auto sweep = [&](Index first, Index end) {
    // A shift would not get past a negligible d, but a sweep without one takes it to the bottom.
    const IntVec<R> unshifted = std::exchange(singular, IntVec<R>{});
    // The shift less last², kept apart so that clusters keep their differences.
    const Vec<R> offset =
        corner * down * corner +
        bidiagonal_norm<R> *
            wilkinson_offset((squares_apart(above, last) + squares_apart(over, corner)) * down,
                             above * down * (corner * down));
    Vec<R> f{};
    Vec<R> g{};
    IntVec<R> continues{};
    IntVec<R> is_left = e[first] != 0;
    Rotation<R> of_rows;
    for (Index i = first; i < end; ++i) {
      f = continues < 0 ? f : unshifted < 0 ? d[i] : squares_apart(d[i], last) - offset;
      g = continues < 0 ? g : unshifted < 0 ? e[i] : d[i] * down * e[i];
      const IntVec<R> active = absolute(g) > least_bulge;
      const Rotation<R> of_columns(f, g, active);
      // Vectors turn half a step late, which fills the wait for a root and its quotients.
      if (i > first) {
        e[i - 1] = continues < 0 ? of_columns.length : Vec<R>{};
        of_rows.apply(left, columns, i - 1);
      }
      // Without a shift this cancels entirely, and small singular values gain from knowing so.
      const Vec<R> beside =
          (unshifted & active) < 0 ? Vec<R>{} : of_columns.c * e[i] - of_columns.s * d[i];
      const Vec<R> bulge = of_columns.s * d[i + 1];
      const Vec<R> next = of_columns.c * d[i + 1];
      of_rows = Rotation<R>(of_columns.c * d[i] + of_columns.s * e[i], bulge,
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
  b.iterate(negligible, inspect, sweep);
}

/// For a square or tall a. Without vectors, u has no columns.
template <class T>
struct SingularSolver {
  using R = Real<T>;

  SingularSolver(Scratch& scratch, Index m, Index n, Index u_columns)
      : a(lane_matrix<T>(scratch, m, n)),
        values(lane_matrix<R>(scratch, n, 1)),
        u(lane_matrix<T>(scratch, m, u_columns)),
        vh(lane_matrix<T>(scratch, std::min(n, u_columns), std::min(n, u_columns))),
        left_(lane_matrix<R>(scratch, vh.rows, vh.rows)),
        right_(lane_matrix<R>(scratch, vh.rows, vh.rows)) {}

  /// Destroys a.
  void solve() const {
    const Index n = a.columns;
    const Vec<T> scale = normalise(a);
    TwoDiagonals<R> b(n);
    PerLine<Across<T>> left_tau;
    PerLine<Across<T>> right_tau;
    // Reflecting the transpose gives A = Q B Pᵀ, so nothing is conjugated.
    for (Index k = 0; k < n; ++k) {
      left_tau[k] = reduce_first_column(a.from(k, k));
      b.d[k] = a(k, k).re;
      b.e[k] = Vec<T>{};
      if (k + 1 < n) {
        right_tau[k] = reduce_first_column(a.from(k, k + 1).transposed());
        b.e[k] = a(k, k + 1).re;
      }
    }
    const Vec<T> down = power_below(larger(b.norm(), broadcast(epsilon<T>))) / bidiagonal_norm<R>;
    for (Index k = 0; k < n; ++k) {
      b.d[k] *= reciprocal_of_power(down);
      b.e[k] *= reciprocal_of_power(down);
    }
    set_identities(left_);
    set_identities(right_);
    diagonalise_bidiagonal(b, left_.data, right_.data, vh.rows);
    for (Index k = 0; k < n; ++k) {
      for (Index j = 0; j < vh.rows; ++j) {
        right_(k, j) = choose(b.d[k] < 0, -right_(k, j), right_(k, j));
      }
      b.d[k] = absolute(b.d[k]) * down;
    }
    b.sort([](Vec<T> x, Vec<T> y) { return x > y; }, scale, values.data);
    if (vh.rows > 0) {
      b.arrange(left_.data, u);
      reflect_by_all(a, left_tau.data(), u);
      b.arrange(right_.data, vh.transposed());
      reflect_by_all(a.from(0, 1).transposed(), right_tau.data(), vh.from(0, 1).transposed());
    }
  }

  Lanes<T> a;
  Lanes<R> values;
  Lanes<T> u;
  Lanes<T> vh;

 private:
  /// A singular vector of the bidiagonal in each row.
  Lanes<R> left_;
  Lanes<R> right_;
};

}  // namespace simd::stacks
