// Householder reduction to a real bidiagonal matrix, then Golub and Kahan's implicit QR.
#pragma once

#include "common/spectra.hpp"
#include "spectra/transforms.hpp"

namespace scalar {

/// Diagonalises B in A = U B Vᴴ. It holds V's conjugate, which real rotations treat alike.
template <class T>
class BidiagonalQr {
  using R = Real<T>;

 public:
  BidiagonalQr(const Band<R>& band, Matrix<T> u, Matrix<T> v)
      : d_(band.diagonal), e_(band.beside), floor_(epsilon<R> * band.largest() / 2), u_(u), v_(v) {}

  void step(Index first, Index last) const {
    // A zero on the diagonal would stop the bulge. It also allows an exact split.
    for (Index k = first; k <= last; ++k) {
      if (std::abs(d_[k]) <= floor_) {
        d_[k] = 0;
        k < last ? clear_row(k, last) : clear_column(first, last);
        return;
      }
    }
    chase_bulge(first, last);
  }

 private:
  void clear_row(Index row, Index last) const {
    R stray = std::exchange(e_[row], R{});
    for (Index j = row + 1; j <= last; ++j) {
      const Rotation<R> g(d_[j], stray);
      d_[j] = g.length;
      stray = 0;
      if (j < last) {
        g.apply(e_[j], stray);
      }
      g.apply_to_columns(u_, j, row);
    }
  }

  void clear_column(Index first, Index last) const {
    R stray = std::exchange(e_[last - 1], R{});
    for (Index j = last - 1; j >= first; --j) {
      const Rotation<R> g(d_[j], stray);
      d_[j] = g.length;
      stray = 0;
      if (j > first) {
        g.apply(e_[j - 1], stray);
      }
      g.apply_to_columns(v_, j, last);
    }
  }

  /// The smaller singular value of the last two rows and columns, found without squaring.
  R shift(Index last) const {
    const R f = std::abs(d_[last - 1]);
    const R h = std::abs(d_[last]);
    return f * (2 * h / (std::hypot(f + h, e_[last - 1]) + std::hypot(f - h, e_[last - 1])));
  }

  void chase_bulge(Index first, Index last) const {
    const R sigma = shift(last);
    R lead = (d_[first] - sigma) * ((d_[first] + sigma) / d_[first]);
    R bulge = e_[first];
    for (Index k = first; k < last; ++k) {
      const Rotation<R> right(lead, bulge);
      if (k > first) {
        e_[k - 1] = right.length;
      }
      R below = 0;
      right.apply(d_[k], e_[k]);
      right.apply(below, d_[k + 1]);
      right.apply_to_columns(v_, k, k + 1);

      const Rotation<R> left(d_[k], below);
      d_[k] = left.length;
      left.apply(e_[k], d_[k + 1]);
      lead = e_[k];
      bulge = 0;
      if (k + 1 < last) {
        left.apply(bulge, e_[k + 1]);
      }
      left.apply_to_columns(u_, k, k + 1);
    }
  }

  R* d_;
  R* e_;
  R floor_;
  Matrix<T> u_;
  Matrix<T> v_;
};

template <class T>
void solve_singular(const Call& call, Matrix<T> a, Real<T>* values, Matrix<T> u, Matrix<T> vh) {
  const Index n = a.columns;
  Scratch scratch(call);
  const Band<Real<T>> band{values, scratch.array<Real<T>>(n), n};
  T* left_tau = scratch.array<T>(n);
  T* right_tau = scratch.array<T>(n);
  // Clears a column below its first element. On the transpose, the same step clears a row.
  const auto reduce = [](Matrix<T> rest, T& tau) {
    const auto reflector = Reflector<T>::annihilating(rest.column(0));
    reflector.adjoint().apply_left(rest.from(0, 1));
    tau = reflector.tau;
    return std::real(rest(0, 0));
  };
  for (Index k = 0; k < n; ++k) {
    call.check_cancelled();
    values[k] = reduce(a.from(k, k), left_tau[k]);
    if (k + 1 < n) {
      band.beside[k] = reduce(a.from(k, k + 1).transposed(), right_tau[k]);
    }
  }
  Matrix<T> v{};
  if (u.data != nullptr) {
    v = common::by_columns<T>(scratch, n, n);
    accumulate<T>(call, a, left_tau, n, 0, u);
    accumulate<T>(call, a.transposed(), right_tau, n - 1, 1, v);
  }

  const BidiagonalQr<T> iteration(band, u, v);
  if (!band.iterate(call, [&](Index first, Index last) { iteration.step(first, last); })) {
    common::fail_to_converge();
  }
  for (Index k = 0; k < n; ++k) {
    for (Index i = 0; values[k] < 0 && i < v.rows; ++i) {
      v(i, k) = -v(i, k);
    }
    values[k] = std::abs(values[k]);
  }
  band.sort(std::greater(), [&](Index i, Index j) {
    swap_columns(u, i, j);
    swap_columns(v, i, j);
  });
  copy(v.transposed(), vh);
}

}  // namespace scalar
