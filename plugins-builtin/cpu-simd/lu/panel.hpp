// LU of a tall panel with contiguous columns, where searching and scaling run along vectors.
#pragma once

#include "gemm/gemm.hpp"
#include "triangular/solve.hpp"

namespace simd {

/// The position of the first element with the largest |re| + |im|. A NaN counts as largest, so that
/// it spreads to the result and does not pass for a column of zeros.
template <class T>
Index find_pivot(const T* column, Index size) {
  using Ints = IntVec<T>;
  constexpr int parts = is_complex<T> ? 2 : 1;
  // Non-negative floats, NaN included, are ordered like their bits.
  Ints largest{};
  Ints where{};
  Ints position = generate<Ints>([](int lane) { return lane / parts; });
  for_each_vector<T>(size, [&](Index offset, auto access) {
    Vec<T> magnitude = absolute(access.load(column + offset));
    if constexpr (is_complex<T>) {
      magnitude += swap_parts(magnitude);
    }
    const auto bits = std::bit_cast<Ints>(magnitude);
    const Ints larger = bits > largest;
    largest = larger ? bits : largest;
    where = larger ? position : where;
    position += Bits<T>{lanes<T>};
  });
  const Ints best = fold_lanes(largest, [](Ints a, Ints b) { return a > b ? a : b; });
  where = largest == best ? where : position;
  return fold_lanes(where, [](Ints a, Ints b) { return a < b ? a : b; })[0];
}

/// Subtracts from column j, below the diagonal, the multiples of the columns before it.
template <class T>
void update_column(Matrix<T> panel, Index j) {
  T* column = &panel(0, j);
  Multiplier<T> factors[panel_leaf_columns];
  for (Index k = 0; k < j; ++k) {
    factors[k] = Multiplier<T>(-column[k]);
    for (Index i = k + 1; i < j; ++i) {
      column[i] -= multiply(panel(i, k), column[k]);
    }
  }
  const T* left = &panel(j, 0);
  for_each_vector<T>(panel.rows - j, [&](Index i, auto access) {
    Vec<T> sum = access.load(column + j + i);
    for (Index k = 0; k < j; ++k) {
      sum = factors[k].add_to(sum, access.load(left + k * panel.column_stride + i));
    }
    access.store(column + j + i, sum);
  });
}

template <class T>
void factor_narrow_panel(Matrix<T> panel, Index* pivots) {
  for (Index j = 0; j < panel.columns; ++j) {
    if (j > 0) {
      update_column(panel, j);
    }
    T* below = &panel(j, j) + 1;
    pivots[j] = j + find_pivot(below - 1, panel.rows - j);
    swap_elements(panel.row(j), panel.row(pivots[j]));
    if (panel(j, j) != T{}) {
      const Divisor<T> pivot(panel(j, j));
      for_each_vector<T>(panel.rows - j - 1, [&](Index i, auto access) {
        access.store(below + i, pivot.divide(access.load(below + i)));
      });
    }
  }
}

template <class T>
void swap_in_columns(Matrix<T> panel, const Index* pivots, Index count) {
  for (Index j = 0; j < panel.columns; ++j) {
    T* column = &panel(0, j);
    for (Index k = 0; k < count; ++k) {
      std::swap(column[k], column[pivots[k]]);
    }
  }
}

/// Halves the panel, so that nearly all of its work is in products.
template <class T>
void factor_panel(const Call& call, Matrix<T> panel, Index* pivots) {
  if (panel.columns <= panel_leaf_columns) {
    factor_narrow_panel(panel, pivots);
    return;
  }
  const Index left = round_up(panel.columns / 2, panel_leaf_columns);
  const Index right = panel.columns - left;
  const Matrix<T> top_right = panel.block(0, left, left, right);
  const Matrix<T> bottom_left = panel.block(left, 0, panel.rows - left, left);
  factor_panel(call, panel.column_range(0, left), pivots);
  swap_in_columns(panel.column_range(left, right), pivots, left);
  Triangular::solve(call, {panel.block(0, 0, left, left)}, true, true, top_right);
  gemm(call, Update::Subtract, {bottom_left}, {top_right}, panel.from(left, left));
  factor_panel(call, panel.from(left, left), pivots + left);
  swap_in_columns(bottom_left, pivots + left, right);
  for (Index k = left; k < panel.columns; ++k) {
    pivots[k] += left;
  }
}

}  // namespace simd
