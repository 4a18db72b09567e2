// LU factors, linear systems and determinants in lanes, with each lane choosing its own pivots.
//
// A lane fails if a pivot is zero, NaN, near either end of the range, or so small that it may be
// only rounding error. Such a matrix need not be singular: it needs a method that scales.
#pragma once

#include <hyperfold/lanes/triangular.hpp>
#include <numbers>

namespace hyperfold::lanes {
namespace detail {

/// One step of elimination. Rows count from the diagonal. The exchange is part of the update, since
/// on its own it would cost a store for each element of every row that some lane has chosen.
template <class P, bool AnySize>
struct Elimination {
  /// Pivots in the column that begins at `top`.
  [[gnu::always_inline]] Elimination(P* top, Index stride, Index rows) {
    const P first = *top;
    P pivot = first;
    Mask<P> row{};
    largest = size_of(first);
    for (Index i = 1; i < rows; ++i) {
      const Simd<P> size = size_of(top[i * stride]);
      const Mask<P> better = size > largest;
      row += 1;
      best = select(better, row, best);
      pivot = choose(better, top[i * stride], pivot);
      largest = larger(largest, size);
    }
    *top = pivot;
    row = Mask<P>{};
    chosen[0] = best == row;
    for (Index i = 1; i < rows; ++i) {
      row += 1;
      chosen[i] = best == row;
      factors[i] = quotient(choose(chosen[i], first, top[i * stride]), pivot);
    }
    if constexpr (AnySize) {
      const bool by_lanes = rows > P::width;
      candidate_count = by_lanes ? P::width : rows - 1;
      unroll<P::width>([&](int lane) { candidates[lane] = by_lanes ? best[lane] : lane + 1; });
    }
  }

  /// Applies the row exchange and the elimination to the block whose first element is `top`.
  [[gnu::always_inline]] void apply(P* top, Index stride, Index height, Index width) const {
    if constexpr (AnySize) {
      if (width > 0) {
        apply_in_blocks(top, stride, height, width);
      }
    } else {
      for (Index j = 0; j < width; ++j) {
        apply<1>(top + j, stride, height);
      }
    }
  }

  [[gnu::noinline]] void apply_in_blocks(P* top, Index stride, Index height, Index width) const {
    // Two rows of a block stay in registers.
    constexpr int block = column_block / P::parts;
    in_blocks<block>(0, width, [&]<int Count>(Index j) __attribute__((always_inline)) {
      apply<Count>(top + j, stride, height);
    });
  }

  template <int Count>
  [[gnu::always_inline]] void apply(P* top, Index stride, Index height) const {
    P old[Count];
    P pivots[Count];
    unroll<Count>([&](int s) { pivots[s] = old[s] = top[s]; });
    const Index count = AnySize ? candidate_count : height - 1;
    for (Index c = 0; c < count; ++c) {
      const Index i = AnySize ? candidates[c] : c + 1;
      unroll<Count>([&](int s) { pivots[s] = choose(chosen[i], top[i * stride + s], pivots[s]); });
    }
    unroll<Count>([&](int s) { top[s] = pivots[s]; });
    for (Index i = 1; i < height; ++i) {
      const Mask<P> mask = chosen[i];
      const P factor = factors[i];
      P* const x = top + i * stride;
      unroll<Count>(
          [&](int s) { x[s] = minus_product(choose(mask, old[s], x[s]), factor, pivots[s]); });
    }
  }

  Simd<P> largest;
  /// The row of each lane's pivot.
  Mask<P> best{};
  /// For each row, the lanes that pivot on it.
  PerLine<Mask<P>> chosen;
  PerLine<P> factors;
  /// The rows that can hold a pivot: one for each lane, or all of them if those are fewer.
  PerLine<Index> candidates;
  Index candidate_count;
};

/// Whether pivot k of `u`, whose size is given, can be trusted.
template <class P>
[[gnu::always_inline]] inline Mask<P> is_good_pivot(const P* u, Index n, Index k, Simd<P> size) {
  Simd<P> above{};
  for (Index i = 0; i < k; ++i) {
    above = larger(size_of(u[i * n + k]), above);
  }
  return is_ordinary(size) & ~(size < above * suspect_pivot_ratio<RealOf<P>>);
}

/// Leaves U in `u` and the solution in `x`. L is applied as it is found, and not kept.
template <class P, class Size, class Sides, class Meanwhile>
[[gnu::noinline]] Mask<P> solve(P* u, P* x, Size n, Sides r, Mask<P>& odd_swaps,
                                Meanwhile meanwhile) {
  Mask<P> failed{};
  Mask<P> odd{};
  for_each_index(n, [&](Index k) __attribute__((always_inline)) {
    const Elimination<P, !is_constant<Size>> step(u + k * n + k, n, n - k);
    meanwhile();
    failed |= ~is_good_pivot(u, n, k, step.largest);
    odd ^= ~step.chosen[0];
    step.apply(u + k * n + k + 1, n, n - k, n - k - 1);
    step.apply(x + k * r, r, n - k, r);
  });
  odd_swaps = odd;
  return failed | substitute(n, packed(u, n, n), packed(x, n, r), false);
}

template <class P, class Meanwhile>
Mask<P> solve(const Matrix<P>& a, P* b, Index sides, Mask<P>& odd_swaps, Meanwhile meanwhile) {
  return with_size(a.rows, [&]<class Size>(Size n) {
    if constexpr (is_constant<Size>) {
      if (sides == 1) {
        return solve(a.data, b, n, std::integral_constant<Index, 1>{}, odd_swaps, Nothing{});
      }
    }
    return n > largest_size ? ~Mask<P>{}
                            : solve(a.data, b, n, sides, odd_swaps, unless_constant(n, meanwhile));
  });
}

}  // namespace detail

/// Overwrites `b` with the x for which a x = b, and destroys `a`. Returns the lanes that failed.
template <AnyPack P, class Meanwhile = detail::Nothing>
[[nodiscard]] Mask<P> solve(const Matrix<P>& a, const Matrix<P>& b, Meanwhile meanwhile = {}) {
  Mask<P> odd_swaps;
  return detail::solve(a, b.data, b.columns, odd_swaps, meanwhile);
}

/// Destroys `a`. Returns the lanes that failed, or whose product came near an end of the range.
template <AnyPack P, class Meanwhile = detail::Nothing>
[[nodiscard]] Mask<P> determinant(const Matrix<P>& a, P& result, Meanwhile meanwhile = {}) {
  Mask<P> odd_swaps{};
  Mask<P> failed = detail::solve(a, a.data, 0, odd_swaps, meanwhile);
  P product = a.rows == 0 ? P(filled<Simd<P>>(1)) : choose(odd_swaps, -a(0, 0), a(0, 0));
  for (Index k = 1; k < a.rows; ++k) {
    product = product * a(k, k);
    failed |= ~detail::is_ordinary<2>(size_of(product));
  }
  result = product;
  return failed;
}

/// Destroys `a`. Writes the determinant as sign · exp(logarithm), which no size of it can put out
/// of range. Returns the lanes that failed.
template <AnyPack P>
[[nodiscard]] Mask<P> log_determinant(const Matrix<P>& a, P& sign, Simd<P>& logarithm) {
  using R = RealOf<P>;
  Mask<P> odd_swaps{};
  const Mask<P> failed = detail::solve(a, a.data, 0, odd_swaps, detail::Nothing{});
  const Simd<P> one = filled<Simd<P>>(1);
  P product(select(odd_swaps, -one, one));
  Simd<P> exponent{};
  const auto take_power = [&](Simd<P> size) {
    const Simd<P> power = power_below(size);
    exponent += exponent_of_power(power);
    return reciprocal_of_power(power);
  };
  for (Index k = 0; k < a.rows; ++k) {
    product = product * a(k, k);
    product = k % 2 == 1 ? product * take_power(size_of(product)) : product;
  }
  Simd<P> size = P::parts == 2 ? square_root(squared_size(product)) : size_of(product);
  sign = product / size;
  size *= take_power(size * std::numbers::sqrt2_v<R>);
  // Between √½ and √2, the series of 2 artanh is short.
  const Simd<P> ratio = (size - 1) / (size + 1);
  Simd<P> sum{};
  for (int k = sizeof(R) == 4 ? 9 : 21; k > 0; k -= 2) {
    sum = multiply_add(sum, ratio * ratio, filled<Simd<P>>(R{2} / static_cast<R>(k)));
  }
  logarithm = multiply_add(exponent, filled<Simd<P>>(std::numbers::ln2_v<R>), sum * ratio);
  return failed;
}

/// Overwrites `a` with its factors as HF_LU describes them: step k exchanged rows k and
/// `pivots[k]`. Returns the lanes that failed.
template <AnyPack P>
[[nodiscard]] Mask<P> lu_factor(const Matrix<P>& a, Mask<P>* pivots) {
  const Index n = a.rows;
  Mask<P> failed = n > largest_size ? ~Mask<P>{} : Mask<P>{};
  for (Index k = 0; k < n && n <= largest_size; ++k) {
    const detail::Elimination<P, true> step(&a(k, k), n, n - k);
    failed |= ~detail::is_good_pivot(a.data, n, k, step.largest);
    pivots[k] = step.best + static_cast<Bits<RealOf<P>>>(k);
    step.apply(&a(k, k) + 1, n, n - k, n - k - 1);
    for (Index i = k + 1; i < n; ++i) {
      a(i, k) = step.factors[i - k];
      for (Index j = 0; j < k; ++j) {
        const P upper = a(k, j);
        a(k, j) = choose(step.chosen[i - k], a(i, j), upper);
        a(i, j) = choose(step.chosen[i - k], upper, a(i, j));
      }
    }
  }
  return failed;
}

/// Overwrites `b` with the solution for the matrix that `lu_factor` was given. For the transposed
/// matrix, pass the transposed factors and set `is_transposed`. Returns the lanes that failed.
template <AnyPack P>
[[nodiscard]] Mask<P> lu_solve(const Matrix<P>& factors, const Mask<P>* pivots, const Matrix<P>& b,
                               bool is_transposed = false) {
  const auto exchange = [&](Index k) {
    for (Index i = 0; i < b.rows; ++i) {
      const Mask<P> chosen = pivots[k] == static_cast<Bits<RealOf<P>>>(i);
      for (Index j = 0; j < b.columns && i != k; ++j) {
        const P upper = b(k, j);
        b(k, j) = choose(chosen, b(i, j), upper);
        b(i, j) = choose(chosen, upper, b(i, j));
      }
    }
  };
  for (Index k = 0; k < b.rows && !is_transposed; ++k) {
    exchange(k);
  }
  Mask<P> failed = solve_triangular(factors, b, {true, !is_transposed});
  failed |= solve_triangular(factors, b, {false, is_transposed});
  for (Index k = b.rows; k-- > 0 && is_transposed;) {
    exchange(k);
  }
  return failed;
}

}  // namespace hyperfold::lanes
