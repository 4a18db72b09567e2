// Eigenvalues and eigenvectors of Hermitian matrices in lanes: reflections to a real tridiagonal,
// and then shifted QR.
#pragma once

#include "stacks/reflectors.hpp"
#include "stacks/rotations.hpp"

namespace simd::stacks {

/// Leaves the eigenvalues in d, and rotates the rows of `vectors`, which are `columns` long.
template <class R>
[[gnu::noinline]] void diagonalise_tridiagonal(TwoDiagonals<R>& t, Across<R>* vectors,
                                               Index columns) {
  auto& d = t.d;
  auto& e = t.e;
  // The last 2×2 that each lane has left.
  Vec<R> above{};
  Vec<R> last{};
  Vec<R> corner = broadcast<R>(1);
  const auto inspect = [&](Index i, IntVec<R> is_left) {
    above = is_left < 0 ? d[i] : above;
    last = is_left < 0 ? d[i + 1] : last;
    corner = is_left < 0 ? e[i] : corner;
  };
  // Rotations come from the pivots of the shifted matrix. Unlike a bulge, no e underflows.
  const auto sweep = [&](Index first, Index end) {
    const Vec<R> offset = wilkinson_offset(above - last, corner);
    Vec<R> pivot = d[first] - last - offset;
    Rotation<R> before;
    for (Index i = first; i < end; ++i) {
      const Rotation<R> turn(pivot, e[i], e[i] != 0);
      const Vec<R> next = d[i + 1] - last - offset;
      const Vec<R> moved = turn.s * turn.s * (next + before.c * pivot);
      pivot = turn.c * next - turn.s * (before.c * e[i]);
      d[i] += moved;
      d[i + 1] -= moved;
      // A step late, so that it fills the wait for this step's root and quotients.
      if (i > first) {
        e[i - 1] = before.s * turn.length;
        before.apply(vectors, columns, i - 1);
      }
      before = turn;
    }
    e[end - 1] = before.s * pivot;
    before.apply(vectors, columns, end - 1);
  };
  t.iterate(epsilon<R> * t.norm(), inspect, sweep);
}

template <class T>
struct HermitianSolver {
  using R = Real<T>;

  HermitianSolver(Scratch& scratch, Index n, bool with_vectors)
      : a(lane_matrix<T>(scratch, n, n)),
        values(lane_matrix<R>(scratch, n, 1)),
        vectors(lane_matrix<T>(scratch, n, with_vectors ? n : 0)),
        rotated_(lane_matrix<R>(scratch, vectors.columns, vectors.columns)) {}

  /// Reads the lower triangle of a, and destroys it.
  void solve() const {
    const Index n = a.rows;
    for (Index i = 0; i < n; ++i) {
      a(i, i) = of_real<T>(a(i, i).re);
      for (Index j = 0; j < i; ++j) {
        a(j, i) = conjugated(a(i, j));
      }
    }
    const Vec<T> scale = normalise(a);
    TwoDiagonals<R> t(n);
    PerLine<Across<T>> tau;
    for (Index k = 0; k < n; ++k) {
      t.d[k] = a(k, k).re;
      t.e[k] = k + 1 < n ? reduce(a.from(k + 1, k), tau[k]) : Vec<T>{};
    }
    set_identities(rotated_);
    diagonalise_tridiagonal(t, rotated_.data, rotated_.columns);
    t.sort([](Vec<T> x, Vec<T> y) { return x < y; }, scale, values.data);
    if (vectors.columns > 0) {
      t.arrange(rotated_.data, vectors);
      reflect_by_all(a.from(1, 0), tau.data(), vectors.from(1, 0));
    }
  }

  Lanes<T> a;
  Lanes<R> values;
  Lanes<T> vectors;

 private:
  /// Reflects a column, and from both sides the square to its right. Returns what is left of it.
  static Vec<T> reduce(const Lanes<T>& rest, Across<T>& tau) {
    const Vector<Across<T>> v = rest.column(0);
    const auto conjugate_v = [&] {
      for (Index i = 1; is_complex<T> && i < v.size; ++i) {
        v[i] = conjugated(v[i]);
      }
    };
    tau = reduce_first_column(rest);
    conjugate_v();
    reflect(v, tau, rest.from(0, 1).transposed());
    conjugate_v();
    return v[0].re;
  }

  /// An eigenvector of the tridiagonal in each row.
  Lanes<R> rotated_;
};

}  // namespace simd::stacks
