// Decides whether a matrix's small values come from its small elements or from cancellation. Only
// in the first case can a slower method find more of their digits.
//
// `V` is a real number, or a vector with a matrix in each lane. Device code calls these too, which
// is why they are constexpr.
#pragma once

#include "common/working_copy.hpp"

namespace common::graded {

/// The lane library has the same function for the vectors that are not the compiler's own.
template <class Condition, class V>
  requires(!std::is_class_v<V>)
[[gnu::always_inline]] constexpr V select(Condition condition, V a, V b) {
  return condition ? a : b;
}

/// Below this fraction of the largest of n values, an error of 3 ε of the largest exceeds 96 n ε.
template <class R>
constexpr R small_ratio(Index n) {
  return 1 / static_cast<R>(32 * n);
}

/// The least of some magnitudes over the greatest, or NaN if all are zero.
template <class V, class Size>
[[gnu::always_inline]] constexpr V spread_of(Index count, const Size& size) {
  V least = size(0);
  V most = least;
  for (Index i = 1; i < count; ++i) {
    const V own = size(i);
    least = select(own < least, own, least);
    most = select(own > most, own, most);
  }
  return least / most;
}

/// Whether a square or tall matrix, whose values have a `spread` below small_ratio, is graded.
/// `size(i, j, real)` is the magnitude of an element, or of its real part alone.
///
/// It is graded if some rows or columns are small, or it has enough small elements to fill a
/// column. The wider the values' range, the looser the test for a small row or column. So few
/// random matrices qualify that the slow method adds little to the cost of a stack of them.
template <class R, class V, class Size>
constexpr auto is_graded(Index rows, Index columns, Shape shape, V spread, const Size& size) {
  const auto at = [&](Index i, Index j) -> V {
    return shape == Shape::Hermitian ? size(std::max(i, j), std::min(i, j), i == j)
                                     : size(i, j, false);
  };
  const auto larger = [](V x, V y) { return select(x > y, x, y); };
  const V one = V{} + 1;
  V largest{};
  V least_column = V{} + infinity<R>;
  for (Index j = 0; j < columns; ++j) {
    V column{};
    for (Index i = 0; i < rows; ++i) {
      column = larger(column, at(i, j));
    }
    largest = larger(largest, column);
    least_column = select(column < least_column, column, least_column);
  }
  const R ratio = small_ratio<R>(columns);
  const V small = largest * ratio;
  const V column_ratio = least_column / largest;
  const V small_row = largest * (ratio * ratio / larger(spread, one * (8 * ratio * ratio)));
  // A float counter stops at 2²⁴, so cap the thresholds there; larger counts would not matter.
  const auto needed = [](Index count) { return static_cast<R>(std::min<Index>(count, 1 << 24)); };
  V large_rows{};
  V small_elements{};
  for (Index i = 0; i < rows; ++i) {
    V row{};
    for (Index j = 0; j < columns; ++j) {
      const V element = at(i, j);
      row = larger(row, element);
      small_elements += select(element < small, one, V{});
    }
    large_rows += select(row * column_ratio >= small_row, one, V{});
  }
  const auto has_small_lines = large_rows < needed(columns);
  const auto is_sparse = small_elements >= needed(rows);
  return has_small_lines | is_sparse;
}

}  // namespace common::graded
