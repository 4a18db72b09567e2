// Products of small matrices where they lie, with vectors along the rows of the result. A row's
// last vector overlaps the one before it, so nothing needs a mask.
#pragma once

#include "copy.hpp"
#include "stacks/sizes.hpp"

namespace simd::stacks {

/// Matrices that lie `step` elements apart.
template <class T>
struct Sequence : Matrix<T> {
  Index step = 0;
  bool conjugated = false;

  static Sequence of(const hf_view& view, Index first) {
    return {{static_cast<T*>(view.data) + first * view.batch_stride, view.extents[0],
             view.extents[1], view.strides[0], view.strides[1]},
            view.batch_stride,
            (view.flags & HF_CONJUGATE) != 0};
  }

  static Sequence packed(T* data, Index rows, Index columns) {
    return {{data, rows, columns, columns, 1}, rows * columns};
  }
};

/// Copies matrices whose columns are contiguous to packed rows. No side is shorter than a vector.
template <class T>
[[gnu::noinline]] Sequence<const T> pack_rows(Sequence<const T> source, Index count, T* target) {
  auto result = Sequence<const T>::packed(target, source.rows, source.columns);
  result.conjugated = source.conjugated;
  if (source.step == 0) {
    result.step = 0;
    count = 1;
  }
  for (Index item = 0; item < count; ++item, source.data += source.step, target += result.step) {
    for (Index left = 0; left < source.columns; left += lanes<T>) {
      for (Index top = 0; top < source.rows; top += lanes<T>) {
        const Index i = std::min(top, source.rows - lanes<T>);
        const Index j = std::min(left, source.columns - lanes<T>);
        Vec<T> square[lanes<T>];
        unroll<lanes<T>>(
            [&](int s) { square[s] = load(source.data + i + (j + s) * source.column_stride); });
        transpose_square<T>(square);
        unroll<lanes<T>>([&](int r) { store(target + (i + r) * source.columns + j, square[r]); });
      }
    }
  }
  return result;
}

/// c = a·b + addend. All but a have contiguous rows of at least one vector. The addend may be
/// missing, and is not conjugated.
template <class T>
struct RowProduct {
  Sequence<const T> a;
  Sequence<const T> b;
  Sequence<T> c;
  Sequence<const T> addend{};

  /// Strips are all of one height, so the last of them may overlap too.
  void compute(Index count) const {
    switch (c.rows <= tile_height ? c.rows : divide_up(c.rows, divide_up(c.rows, tile_height))) {
      case 1: return in_strips<1>(*this, count);
      case 2: return in_strips<2>(*this, count);
      case 3: return in_strips<3>(*this, count);
      default: return in_strips<tile_height>(*this, count);
    }
  }

 private:
  template <int Rows>
  [[gnu::noinline]] static void in_strips(const RowProduct& product, Index count) {
    // A copy, since a vector's store might alias the original.
    RowProduct p = product;
    const Index last = p.c.columns - lanes<T>;
    for (; count > 0; --count) {
      for (Index top = 0; top < p.c.rows; top += Rows) {
        const Index i = std::min(top, p.c.rows - Rows);
        Index j = 0;
        for (; j < last; j += 2 * lanes<T>) {
          p.tile<Rows, 2>(i, j, std::min(lanes<T>, last - j));
        }
        if (j < p.c.columns) {
          p.tile<Rows, 1>(i, last, 0);
        }
      }
      p.a.data += p.a.step;
      p.b.data += p.b.step;
      p.c.data += p.c.step;
      p.addend.data += p.addend.step;
    }
  }

  /// A second vector starts `gap` columns after the first.
  template <int Rows, int Vectors>
  [[gnu::always_inline]] void tile(Index i, Index j, Index gap) const {
    using R = Real<T>;
    Vec<T> sums[Rows][Vectors];
    const auto each_sum = [&](const auto& body) __attribute__((always_inline)) {
      unroll<Rows>(
          [&](int r) { unroll<Vectors>([&](int s) { body(sums[r][s], i + r, j + s * gap); }); });
    };
    each_sum([](Vec<T>& sum, Index, Index) { sum = Vec<T>{}; });
    // a·conj(b) is conj(conj(a)·b).
    const Vec<T> turn = a.conjugated != b.conjugated ? alternate<R>(1, -1) : alternate<R>(-1, 1);
    const T* left = &a(i, 0);
    const T* right = b.data + j;
    for (Index k = a.columns; k > 0; --k, left += a.column_stride, right += b.row_stride) {
      Vec<T> row[Vectors];
      unroll<Vectors>([&](int s) { row[s] = rounded(load(right + s * gap)); });
      unroll<is_complex<T> ? 2 : 1>([&](int part) {
        unroll<Rows>([&](int r) {
          const Vec<T> factor =
              broadcast(reinterpret_cast<const R*>(left + r * a.row_stride)[part]);
          // Left free to reorder these, GCC runs out of registers.
          unroll<Vectors>(
              [&](int s) { sums[r][s] = rounded(multiply_add(factor, row[s], sums[r][s])); });
        });
        unroll<Vectors>([&](int s) { row[s] = with_signs(swap_parts(row[s]), turn); });
      });
    }
    if (is_complex<T> && b.conjugated) {
      each_sum([](Vec<T>& sum, Index, Index) { sum = with_signs(sum, alternate<R>(1, -1)); });
    }
    if (addend.data != nullptr) {
      each_sum([&](Vec<T>& sum, Index row, Index column) {
        sum += load(addend.data + row * addend.row_stride + column);
      });
    }
    each_sum([&](Vec<T> sum, Index row, Index column) {
      store(c.data + row * c.row_stride + column, sum);
    });
  }

  /// Multiplies by ±1 without taking a turn on the FMA units.
  [[gnu::always_inline]] static Vec<T> with_signs(Vec<T> v, Vec<T> signs) {
    return std::bit_cast<Vec<T>>(
        std::bit_cast<IntVec<T>>(v) ^
        (std::bit_cast<IntVec<T>>(signs) & std::numeric_limits<Bits<T>>::min()));
  }
};

}  // namespace simd::stacks
