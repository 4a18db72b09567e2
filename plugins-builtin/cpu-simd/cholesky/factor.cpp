// Recursive Cholesky, so that nearly all of the work is in products.
#include "backend.hpp"
#include "common/cholesky.hpp"

namespace simd {
namespace {

/// A column at a time, each a sum of the earlier ones. Columns are whole vectors, padded with
/// zeros, so the elements above the diagonal take part but never reach a result.
template <class T>
void factor_leaf(Matrix<T> a, Index offset) {
  constexpr Index capacity = round_up(cholesky_leaf_size, lanes<T>);
  const Index n = a.rows;
  const Index height = round_up(n, lanes<T>);
  alignas(64) Real<T> storage[cholesky_leaf_size * capacity * (is_complex<T> ? 2 : 1)];
  const Matrix<T> l{reinterpret_cast<T*>(storage), n, n, 1, height};
  std::fill_n(l.data, n * height, T{});
  copy_matrix<T>(a, l);
  for (Index j = 0; j < n; ++j) {
    T* column = &l(0, j);
    const Index top = j / lanes<T> * lanes<T>;
    std::fill(column + top, column + j, T{});
    for (Index i = top; i < n; i += lanes<T>) {
      Vec<T> sum = load(column + i);
      for (Index k = 0; k < j; ++k) {
        sum = Multiplier<T>(-conjugate(l(j, k))).add_to(sum, load(&l(i, k)));
      }
      store(column + i, sum);
    }
    const Real<T> pivot = std::real(column[j]);
    if (!common::is_valid_pivot(pivot)) {
      common::fail_indefinite(offset + j);
    }
    const Real<T> root = std::sqrt(pivot);
    for (Index i = top; i < n; i += lanes<T>) {
      store(column + i, load(column + i) / root);
    }
    column[j] = root;
  }
  copy_matrix<T>(l, a);
}

/// c -= l lᴴ on and below the diagonal, and in the blocks that straddle it.
template <class T>
void subtract_gram(const Call& call, Matrix<const T> l, Matrix<T> c) {
  const Index width = std::clamp(round_up(c.rows / 8, tile_columns<T>),
                                 std::max<Index>(32, tile_columns<T>), block_columns<T>);
  (c.rows < 96 ? call.serial() : call)
      .parallel_ranges(c.rows, width, [&](const Call& task, Index first, Index count) {
        gemm(task, Update::Subtract, {l.from(first, 0)},
             Conjugable<T>{l.row_range(first, count)}.adjoint(),
             c.block(first, first, c.rows - first, count));
      });
}

template <class T>
void factor(const Call& call, Matrix<T> a, Index offset) {
  if (a.rows <= 6) {
    common::factor_cholesky_rows(a, offset);
    return;
  }
  if (a.rows <= cholesky_leaf_size) {
    factor_leaf(a, offset);
    return;
  }
  const Index first = round_up(a.rows / 2, 16);
  const Matrix<T> top = a.block(0, 0, first, first);
  const Matrix<T> below = a.block(first, 0, a.rows - first, first);
  factor(call, top, offset);
  // X Lᴴ = B is the transpose of conj(L) Xᵀ = Bᵀ.
  Triangular::solve(call, {top, true}, true, false, below.transposed());
  subtract_gram<T>(call, below, a.from(first, first));
  factor(call, a.from(first, first), offset + first);
}

struct Factoring : Backend {
  template <class T>
  static void cholesky(const Call& call, Matrix<T> a) {
    factor(call, a, 0);
  }
};

}  // namespace

void add_cholesky(Registry& registry) {
  common::add_cholesky<Factoring>(registry, "recursive Cholesky");
  common::add_cholesky_update<Backend>(registry);
}

}  // namespace simd
