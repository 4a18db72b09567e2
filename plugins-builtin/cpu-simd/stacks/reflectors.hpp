// Householder reflections in lanes: H = I − τ v vᴴ, where v begins with an implied 1.
#pragma once

#include "stacks/lanes.hpp"

namespace simd::stacks {

/// Returns the τ of the H whose adjoint takes x to a real multiple β of the first unit vector, with
/// LAPACK's signs. Leaves β in x[0], and the rest of v after it.
template <class T>
[[gnu::noinline]] Across<T> annihilate(Vector<Across<T>> x) {
  const Across<T>& first = x[0];
  Vec<T> rest = largest_part_of(first - of_real<T>(first.re));
  for (Index i = 1; i < x.size; ++i) {
    rest = larger(rest, largest_part_of(x[i]));
  }
  const IntVec<T> needed = rest > 0;
  // Work near 1, so that a column of any size keeps its digits.
  const Vec<T> power = power_below(larger(rest, absolute(first.re)));
  const Vec<T> down = reciprocal_of_power(power);
  Vec<T> sum{};
  for (Index i = 0; i < x.size; ++i) {
    sum += squared_size(x[i] * down);
  }
  const Vec<T> length = square_root(sum);
  const Vec<T> beta = std::bit_cast<IntVec<T>>(first.re) < 0 ? length : -length;
  const Across<T> gap = first * down - of_real<T>(beta);
  const Across<T> factor = choose(needed, reciprocal(gap), zeros<T>());
  for (Index i = 1; i < x.size; ++i) {
    x[i] = x[i] * down * factor;
  }
  x[0] = choose(needed, of_real<T>(beta * power), first);
  return choose(needed, by_parts([beta](Vec<T> part) { return -part / beta; }, gap), zeros<T>());
}

/// a = H a
template <class T>
[[gnu::noinline]] void reflect(const Vector<Across<T>>& v, const Across<T>& tau,
                               const Lanes<T>& a) {
  in_blocks<column_block>(0, a.columns, [&]<int Width>(Index j) __attribute__((always_inline)) {
    Across<T> weights[Width];
    unroll<Width>([&](int s) { weights[s] = a(0, j + s); });
    for (Index i = 1; i < a.rows; ++i) {
      const Across<T> element = conjugated(in_registers(v[i]));
      unroll<Width>([&](int s) { weights[s] = plus_product(weights[s], element, a(i, j + s)); });
    }
    unroll<Width>([&](int s) {
      weights[s] = tau * weights[s];
      a(0, j + s) = a(0, j + s) - weights[s];
    });
    for (Index i = 1; i < a.rows; ++i) {
      const Across<T> element = in_registers(v[i]);
      unroll<Width>([&](int s) { a(i, j + s) = minus_product(a(i, j + s), element, weights[s]); });
    }
  });
}

/// Clears the first column of `a` below its first element by a = Hᴴ a, and returns τ.
template <class T>
Across<T> reduce_first_column(const Lanes<T>& a) {
  const Across<T> tau = annihilate(a.column(0));
  reflect(a.column(0), conjugated(tau), a.from(0, 1));
  return tau;
}

/// x = H₀ H₁ … x, where reflector k lies in column k of `reflectors`, from row k down.
template <class T>
void reflect_by_all(const Lanes<T>& reflectors, const Across<T>* tau, const Lanes<T>& x) {
  for (Index k = std::min(reflectors.rows, reflectors.columns); k-- > 0;) {
    reflect(reflectors.column(k).from(k), tau[k], x.from(k, 0));
  }
}

}  // namespace simd::stacks
