// Products of matrices that are in lanes.
#pragma once

#include "stacks/lanes.hpp"

namespace simd::stacks {

/// c = a·b + addend, with b conjugated on request. The rows of c are contiguous. The addend, if
/// there is one, is laid out as c is, and may be c.
template <class T>
struct LaneProduct {
  Lanes<T> a;
  Lanes<T> b;
  Lanes<T> c;
  const Across<T>* addend = nullptr;
  bool conjugates_b = false;

  void compute() const;

 private:
  template <int Rows, bool Conjugates>
  void strips(Index top, Index bottom) const;
  template <int Rows, bool Conjugates>
  void strips_of_at_most(Index top) const;
};

template <class T>
template <int Rows, bool Conjugates>
[[gnu::noinline]] void LaneProduct<T>::strips(Index top, Index bottom) const {
  const auto tile = [&]<int Columns>(Index i, Index j) __attribute__((always_inline)) {
    Across<T> sums[Rows][Columns];
    const Index corner = i * c.row_stride + j;
    const auto each_sum = [&](const auto& body) __attribute__((always_inline)) {
      unroll<Rows>([&](int r) {
        unroll<Columns>([&](int s) { body(sums[r][s], corner + r * c.row_stride + s); });
      });
    };
    if (addend != nullptr) {
      each_sum([&](Across<T>& sum, Index at) { sum = addend[at]; });
    } else {
      each_sum([&](Across<T>& sum, Index) { sum = zeros<T>(); });
    }
    const Across<T>* left = &a(i, 0);
    const Across<T>* right = &b(0, j);
    for (Index k = a.columns; k > 0; --k, left += a.column_stride, right += b.row_stride) {
      Across<T> row[Columns];
      unroll<Columns>([&](int s) { row[s] = in_registers(right[s * b.column_stride]); });
      unroll<Rows>([&](int r) {
        const Across<T> factor = in_registers(left[r * a.row_stride]);
        unroll<Columns>([&](int s) {
          sums[r][s] = plus_product(sums[r][s], factor, Conjugates ? conjugated(row[s]) : row[s]);
        });
      });
    }
    each_sum([&](const Across<T>& sum, Index at) { c.data[at] = sum; });
  };
  static_assert(tile_width == 2);
  for (Index i = top; i < bottom; i += Rows) {
    Index j = 0;
    for (; j + 1 < c.columns; j += 2) {
      tile.template operator()<2>(i, j);
    }
    if (j < c.columns) {
      tile.template operator()<1>(i, j);
    }
  }
}

template <class T>
template <int Rows, bool Conjugates>
[[gnu::always_inline]] inline void LaneProduct<T>::strips_of_at_most(Index top) const {
  const Index bottom = c.rows - (c.rows - top) % Rows;
  if (bottom > top) {
    strips<Rows, Conjugates>(top, bottom);
  }
  if constexpr (Rows > 1) {
    if (bottom < c.rows) {
      strips_of_at_most<Rows - 1, Conjugates>(bottom);
    }
  }
}

template <class T>
[[gnu::noinline]] void LaneProduct<T>::compute() const {
  constexpr int rows = is_complex<T> ? tile_height / 2 : tile_height;
  conjugates_b ? strips_of_at_most<rows, is_complex<T>>(0) : strips_of_at_most<rows, false>(0);
}

}  // namespace simd::stacks
