#pragma once

#include <hyperfold/lanes/reflectors.hpp>

namespace hyperfold::lanes {

/// Leaves LAPACK's compact form in `a`, and a scalar for each reflector in `tau`. A matrix that is
/// not finite becomes NaN throughout.
template <AnyPack P>
void qr_factor(const Matrix<P>& a, P* tau) {
  using R = RealOf<P>;
  // Reflections form only sums of elements, so scale only when close to overflow or underflow.
  constexpr R margin = 0x1p12;
  constexpr R lift = 1 / (epsilon<R> * epsilon<R>);
  const Simd<P> largest = largest_element(a);
  const Simd<P> one = filled<Simd<P>>(1);
  const Simd<P> down = select(largest <= huge<R>, one / margin, one * not_a_number<R>);
  const Simd<P> factor =
      select(largest < tiny<R> * lift, one * lift, select(largest <= huge<R> / margin, one, down));
  const bool scales = any_lane(factor != 1);
  if (scales) {
    scale_by(a, factor);
  }
  const Index count = std::min(a.rows, a.columns);
  for (Index k = 0; k < count; ++k) {
    tau[k] = detail::reduce_first_column(a.from(k, k));
  }
  for (Index k = 0; scales && k < count; ++k) {
    tau[k] = choose(largest <= huge<R>, tau[k], P(factor));
    scale_by(a.block(k, k, 1, a.columns - k), 1 / factor);
  }
}

/// Like qr_factor, but each step takes the longest of the remaining columns. `order` gets each
/// column's original position. A lane fails if a step's longest column is zero or out of range.
template <AnyPack P>
Mask<P> qr_factor_with_pivoting(const Matrix<P>& a, P* tau, Mask<P>* order) {
  using R = RealOf<P>;
  const auto number = [](Index j) { return filled<Mask<P>>(static_cast<Bits<R>>(j)); };
  Mask<P> trusted = ~Mask<P>{};
  for (Index j = 0; j < a.columns; ++j) {
    order[j] = number(j);
  }
  for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
    // Updated lengths would lose their digits just where the rank is decided.
    Simd<P> longest{};
    Mask<P> best = number(k);
    for (Index j = k; j < a.columns; ++j) {
      Simd<P> squares{};
      for (Index i = k; i < a.rows; ++i) {
        squares += squared_size(a(i, j));
      }
      trusted &= squares < huge<R>;
      best = select(squares > longest, number(j), best);
      longest = larger(squares, longest);
    }
    trusted &= longest > tiny<R> / epsilon<R>;
    for (Index j = k + 1; j < a.columns; ++j) {
      const Mask<P> moves = best == number(j);
      if (!any_lane(moves)) {
        continue;
      }
      for (Index i = 0; i < a.rows; ++i) {
        const P old = a(i, k);
        a(i, k) = choose(moves, a(i, j), old);
        a(i, j) = choose(moves, old, a(i, j));
      }
      const Mask<P> change = (order[k] ^ order[j]) & moves;
      order[k] ^= change;
      order[j] ^= change;
    }
    tau[k] = detail::reduce_first_column(a.from(k, k));
  }
  return ~trusted;
}

/// Writes the leading columns of Q to `q`, which needs at least one column for each reflector.
template <AnyPack P>
void form_q(const Matrix<P>& a, const P* tau, const Matrix<P>& q) {
  set_identities(q);
  for (Index k = std::min(a.rows, a.columns); k-- > 0;) {
    detail::reflect(a.column(k).from(k), tau[k], q.from(k, k));
  }
}

/// Turns the compact form into R.
template <AnyPack P>
void clear_below_diagonal(Matrix<P> a) {
  for (Index i = 1; i < a.rows; ++i) {
    for (Index j = 0; j < std::min(i, a.columns); ++j) {
      a(i, j) = zeros<P>();
    }
  }
}

}  // namespace hyperfold::lanes
