// A matrix with contiguous rows times a vector: a dot product for each row.
#pragma once

#include "gemm/gemm.hpp"
#include "vector.hpp"

namespace simd {

/// Sums of products of real or complex vectors, with either side conjugated at the end.
template <class T>
class DotSum {
 public:
  [[gnu::always_inline]] void add(Vec<T> a, Vec<T> b) {
    direct_ = multiply_add(a, b, direct_);
    if constexpr (is_complex<T>) {
      crossed_ = multiply_add(a, swap_parts(b), crossed_);
    }
  }

  [[gnu::always_inline]] void add(const DotSum& other) {
    direct_ += other.direct_;
    crossed_ += other.crossed_;
  }

  [[gnu::always_inline]] T total(bool conjugate_a, bool conjugate_b) const {
    const T direct = sum_lanes<T>(direct_);
    if constexpr (is_complex<T>) {
      const T crossed = sum_lanes<T>(crossed_);
      const Real<T> a = conjugate_a ? -1 : 1;
      const Real<T> b = conjugate_b ? -1 : 1;
      return {direct.real() - a * b * direct.imag(), b * crossed.real() + a * crossed.imag()};
    } else {
      return direct;
    }
  }

 private:
  Vec<T> direct_{};
  Vec<T> crossed_{};
};

template <class T, int Rows>
[[gnu::flatten]] void dot_rows(Update update, Conjugable<T> a, const T* x, bool conjugate_x,
                               Vector<T> y) {
  // Two sums a row hide the multiply-add's latency.
  DotSum<T> sums[Rows][2];
  const auto step = [&](Index k, int half, auto access) {
    const Vec<T> factor = access.load(x + k);
    unroll<Rows>([&](int i) {
      sums[i][half].add(access.load(a.stored.data + i * a.stored.row_stride + k), factor);
    });
  };
  Index k = 0;
  for (; k + 2 * lanes<T> <= a.columns(); k += 2 * lanes<T>) {
    step(k, 0, Whole<T>{});
    step(k + lanes<T>, 1, Whole<T>{});
  }
  for (; k < a.columns(); k += lanes<T>) {
    step(k, 0, Part<T>(std::min(lanes<T>, a.columns() - k)));
  }
  unroll<Rows>([&](int i) {
    sums[i][0].add(sums[i][1]);
    const T total = sums[i][0].total(a.conjugated, conjugate_x);
    y[i] = update == Update::Assign ? total : update == Update::Add ? y[i] + total : y[i] - total;
  });
}

/// `x` and `y` have one column, or a few.
template <class T>
void gemv(const Call& call, Update update, Conjugable<T> a, Conjugable<T> x, Matrix<T> y) {
  constexpr int group = is_complex<T> && machine.tile_vectors < 4 ? 2 : 4;
  Scratch scratch(call);
  Matrix<const T> vectors = x.stored.transposed();
  if (vectors.column_stride != 1) {
    vectors = scratch.copy_of(vectors);
  }
  const Index rows_per_task = round_up(divide_up(task_bytes, a.columns() * Index{sizeof(T)}), 16);
  // A few long tasks, since each start costs the prefetchers their streams.
  const Index step = std::max(rows_per_task, round_up(a.rows() / (4 * call.threads()), 16));
  call.parallel_ranges(a.rows(), step, [&](const Call&, Index first, Index count) {
    for (Index i = first; i < first + count;) {
      const bool whole = i + group <= first + count;
      for (Index j = 0; j < y.columns; ++j) {
        (whole ? dot_rows<T, group> : dot_rows<T, 1>)(update, a.block(i, 0, 1, a.columns()),
                                                      &vectors(j, 0), x.conjugated,
                                                      y.column(j).from(i));
      }
      i += whole ? group : 1;
    }
  });
}

}  // namespace simd
