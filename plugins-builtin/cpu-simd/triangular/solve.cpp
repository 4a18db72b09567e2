#include "triangular/solve.hpp"

#include "copy.hpp"
#include "gemm/gemm.hpp"

namespace simd {
namespace {

/// Makes an upper triangular problem lower triangular, by reversing the order of its unknowns.
template <class T>
void reverse(Matrix<const T>& t, Matrix<T>& b) {
  const Index last = t.rows - 1;
  t = {&t(last, last), t.rows, t.columns, -t.row_stride, -t.column_stride};
  b = {&b(last, 0), b.rows, b.columns, -b.row_stride, b.column_stride};
}

template <class T>
void substitute_column(Conjugable<T> t, bool unit_diagonal, Vector<T> x) {
  for (Index i = 0; i < x.size; ++i) {
    T sum = x[i];
    for (Index k = 0; k < i; ++k) {
      sum -= multiply(t(i, k), x[k]);
    }
    x[i] = unit_diagonal ? sum : divide(sum, t(i, i));
  }
}

/// Solves for Vectors vectors of columns, the last of them through `last`.
template <class T, int Vectors, class Access>
[[gnu::flatten]] void substitute_strip(Conjugable<T> t, bool unit_diagonal, Matrix<T> b,
                                       Access last) {
  // Solved rows are read back from here: loads that follow masked stores would stall.
  Vec<T> solved[substitution_rows][Vectors];
  for (Index i = 0; i < b.rows; ++i) {
    T* row = &b(i, 0);
    Vec<T> sums[Vectors];
    unroll<Vectors>([&](int v) {
      sums[v] = v == Vectors - 1 ? last.load(row + v * lanes<T>) : load(row + v * lanes<T>);
    });
    for (Index k = 0; k < i; ++k) {
      const Multiplier<T> factor(-t(i, k));
      unroll<Vectors>([&](int v) { sums[v] = factor.add_to(sums[v], solved[k][v]); });
    }
    if (!unit_diagonal) {
      const Divisor<T> pivot(t(i, i));
      unroll<Vectors>([&](int v) { sums[v] = pivot.divide(sums[v]); });
    }
    unroll<Vectors>([&](int v) {
      solved[i][v] = sums[v];
      if (v == Vectors - 1) {
        last.store(row + v * lanes<T>, sums[v]);
      } else {
        store(row + v * lanes<T>, sums[v]);
      }
    });
  }
}

template <class T>
void substitute(Conjugable<T> t, bool lower, bool unit_diagonal, Matrix<T> b) {
  if (!lower) {
    reverse(t.stored, b);
  }
  if (b.columns == 1) {
    substitute_column(t, unit_diagonal, b.column(0));
    return;
  }
  Index j = 0;
  for (; j + 8 * lanes<T> <= b.columns; j += 8 * lanes<T>) {
    substitute_strip<T, 8>(t, unit_diagonal, b.from(0, j), Whole<T>{});
  }
  for (; j + 4 * lanes<T> <= b.columns; j += 4 * lanes<T>) {
    substitute_strip<T, 4>(t, unit_diagonal, b.from(0, j), Whole<T>{});
  }
  for (; j + lanes<T> < b.columns; j += 2 * lanes<T>) {
    substitute_strip<T, 2>(t, unit_diagonal, b.from(0, j),
                           Part<T>(std::min(lanes<T>, b.columns - j - lanes<T>)));
  }
  if (j < b.columns) {
    substitute_strip<T, 1>(t, unit_diagonal, b.from(0, j), Part<T>(b.columns - j));
  }
}

template <class T>
void solve_recursively(const Call& call, Conjugable<T> t, bool lower, bool unit_diagonal,
                       Matrix<T> b) {
  const Index n = b.rows;
  if (n <= substitution_rows) {
    substitute(t, lower, unit_diagonal, b);
    return;
  }
  const Index later = round_up(n / 2, 2 * Index{machine.tile_rows});
  const Index earlier = n - later;
  const Index first = lower ? 0 : later;
  const Index second = lower ? earlier : 0;
  solve_recursively(call, t.block(first, first, earlier, earlier), lower, unit_diagonal,
                    b.row_range(first, earlier));
  gemm(call, Update::Subtract, t.block(second, first, later, earlier),
       {b.row_range(first, earlier)}, b.row_range(second, later));
  solve_recursively(call, t.block(second, second, later, later), lower, unit_diagonal,
                    b.row_range(second, later));
}

}  // namespace

template <class T>
void Triangular::solve(const Call& call, std::type_identity_t<Conjugable<T>> t, bool lower,
                       bool unit_diagonal, Matrix<T> b) {
  if (b.rows == 0) {
    return;
  }
  // Columns are independent. Narrow blocks would spend their time reading `t`.
  const Index width = std::clamp(round_up(b.columns / 8, tile_columns<T>),
                                 std::max<Index>(64, tile_columns<T>), block_columns<T>);
  const auto solve_columns = [&](const Call& task, Index first, Index count) {
    const Matrix<T> block = b.column_range(first, count);
    if (block.column_stride == 1 || count == 1) {
      solve_recursively(task, t, lower, unit_diagonal, block);
      return;
    }
    Scratch scratch(task);
    const Matrix<T> packed = padded_matrix<T>(scratch, block.rows, count);
    copy_matrix<T>(block, packed);
    solve_recursively(task, t, lower, unit_diagonal, packed);
    copy_matrix<T>(packed, block);
  };
  (b.rows < 32 && b.columns < 4096 ? call.serial() : call)
      .parallel_ranges(b.columns, width, solve_columns);
}

#define INSTANTIATE(T) \
  template void Triangular::solve<T>(const Call&, Conjugable<T>, bool, bool, Matrix<T>)
HYPERFOLD_FOR_EACH_NUMBER(INSTANTIATE);

}  // namespace simd
