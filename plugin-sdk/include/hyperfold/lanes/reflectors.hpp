// Householder reflections in lanes: H = I − τ v vᴴ, where v begins with an implied 1.
#pragma once

#include <hyperfold/lanes/loops.hpp>
#include <hyperfold/lanes/pack.hpp>

namespace hyperfold::lanes::detail {

/// Returns the τ of the H whose adjoint takes x to a real multiple β of the first unit vector, with
/// LAPACK's signs. Leaves β in x[0], and the rest of v after it.
template <class P>
[[gnu::noinline]] P annihilate(Vector<P> x) {
  const P& first = x[0];
  Simd<P> rest = largest_part_of(first - P(first.re));
  for (Index i = 1; i < x.size; ++i) {
    rest = larger(rest, largest_part_of(x[i]));
  }
  const Mask<P> needed = rest > 0;
  // Scale the column to about 1, so that its squares neither overflow nor underflow.
  const Simd<P> power = power_below(larger(rest, absolute(first.re)));
  const Simd<P> down = reciprocal_of_power(power);
  Simd<P> sum{};
  for (Index i = 0; i < x.size; ++i) {
    sum += squared_size(x[i] * down);
  }
  const Simd<P> length = square_root(sum);
  const Simd<P> beta = select(recast<Mask<P>>(first.re), length, -length);
  const P gap = first * down - P(beta);
  const P factor = choose(needed, reciprocal(gap), zeros<P>());
  for (Index i = 1; i < x.size; ++i) {
    x[i] = x[i] * down * factor;
  }
  x[0] = choose(needed, P(beta * power), first);
  return choose(needed, -gap / beta, zeros<P>());
}

/// a = H a
template <class P>
[[gnu::noinline]] void reflect(const Vector<P>& v, const P& tau, const Matrix<P>& a) {
  in_blocks<column_block>(0, a.columns, [&]<int Count>(Index j) __attribute__((always_inline)) {
    P weights[Count];
    unroll<Count>([&](int s) { weights[s] = a(0, j + s); });
    for (Index i = 1; i < a.rows; ++i) {
      const P element = conjugated(in_registers(v[i]));
      unroll<Count>([&](int s) { weights[s] = plus_product(weights[s], element, a(i, j + s)); });
    }
    unroll<Count>([&](int s) {
      weights[s] = tau * weights[s];
      a(0, j + s) = a(0, j + s) - weights[s];
    });
    for (Index i = 1; i < a.rows; ++i) {
      const P element = in_registers(v[i]);
      unroll<Count>([&](int s) { a(i, j + s) = minus_product(a(i, j + s), element, weights[s]); });
    }
  });
}

/// Clears the first column of `a` below its first element by a = Hᴴ a, and returns τ.
template <class P>
P reduce_first_column(const Matrix<P>& a) {
  const P tau = annihilate(a.column(0));
  reflect(a.column(0), conjugated(tau), a.from(0, 1));
  return tau;
}

/// x = H₀ H₁ … x, where reflector k lies in column k of `reflectors`, from row k down.
template <class P>
void reflect_by_all(const Matrix<P>& reflectors, const P* tau, const Matrix<P>& x) {
  for (Index k = std::min(reflectors.rows, reflectors.columns); k-- > 0;) {
    reflect(reflectors.column(k).from(k), tau[k], x.from(k, 0));
  }
}

}  // namespace hyperfold::lanes::detail
