#include "stacks/lane_product.hpp"

namespace simd::stacks {

template <class T>
template <int Rows, bool Conjugates>
[[gnu::noinline]] void LaneProduct<T>::strips(Index top, Index bottom) const {
  // A copy, since a vector's store might alias the members.
  const LaneProduct p = *this;
  const auto tile = [&]<int Columns>(Index i, Index j) __attribute__((always_inline)) {
    Across<T> sums[Rows][Columns];
    const Index corner = i * p.c.row_stride + j;
    const auto each_sum = [&](const auto& body) __attribute__((always_inline)) {
      unroll<Rows>([&](int r) {
        unroll<Columns>([&](int s) { body(sums[r][s], corner + r * p.c.row_stride + s); });
      });
    };
    if (p.addend != nullptr) {
      each_sum([&](Across<T>& sum, Index at) { sum = p.addend[at]; });
    } else {
      each_sum([&](Across<T>& sum, Index) { sum = of_real<T>(Vec<T>{}); });
    }
    const Across<T>* left = &p.a(i, 0);
    const Across<T>* right = &p.b(0, j);
    for (Index k = p.a.columns; k > 0; --k, left += p.a.column_stride, right += p.b.row_stride) {
      Across<T> row[Columns];
      unroll<Columns>([&](int s) { row[s] = in_registers(right[s * p.b.column_stride]); });
      unroll<Rows>([&](int r) {
        const Across<T> factor = in_registers(left[r * p.a.row_stride]);
        unroll<Columns>([&](int s) {
          sums[r][s] = plus_product(sums[r][s], factor, Conjugates ? conjugated(row[s]) : row[s]);
        });
      });
    }
    each_sum([&](const Across<T>& sum, Index at) { p.c.data[at] = sum; });
  };
  static_assert(tile_width == 2);
  for (Index i = top; i < bottom; i += Rows) {
    Index j = 0;
    for (; j + 1 < p.c.columns; j += 2) {
      tile.template operator()<2>(i, j);
    }
    if (j < p.c.columns) {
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
void LaneProduct<T>::compute() const {
  constexpr int rows = is_complex<T> ? tile_height / 2 : tile_height;
  conjugates_b ? strips_of_at_most<rows, is_complex<T>>(0) : strips_of_at_most<rows, false>(0);
}

#define INSTANTIATE(T) template struct LaneProduct<T>
HYPERFOLD_FOR_EACH_NUMBER(INSTANTIATE);

}  // namespace simd::stacks
