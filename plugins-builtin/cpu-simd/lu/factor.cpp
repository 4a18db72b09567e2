// Right-looking blocked LU with look-ahead: while the other threads update the trailing matrix, one
// updates only the next panel and factors it.
#include "lu/factor.hpp"

#include "copy.hpp"
#include "lu/panel.hpp"

namespace simd {
namespace {

template <class T>
class BlockedLU {
 public:
  BlockedLU(Matrix<T> a, Index* pivots)
      : a_(a), pivots_(pivots), n_(a.rows), width_(panel_columns(a.rows)) {}

  void factor(const Call& call) const {
    factor_block(call.serial(), 0);
    for (Index k = 0; k + width_ < n_; k += width_) {
      const Index next = k + width_;
      const Index rest = std::min(n_, next + width_);
      // The cut ignores the thread count, since a product's shape can decide the order of its sums.
      const Index step = std::clamp(round_up((n_ - rest) / 6, tile_columns<T>), width_,
                                    std::max(width_, 2 * block_columns<T>));
      call.parallel_for(1 + divide_up(n_ - rest, step), [&](const Call& task, Index index) {
        if (index == 0) {
          update(task, k, next, rest - next);
          factor_block(task.serial(), next);
        } else {
          const Index first = rest + (index - 1) * step;
          update(task, k, first, std::min(step, n_ - first));
        }
      });
    }
    // Each block of L still lacks the swaps that were chosen after it.
    call.parallel_for(divide_up(n_, width_) - 1, [&](const Call&, Index block) {
      swap_rows(a_.column_range(block * width_, width_), (block + 1) * width_, n_);
    });
  }

 private:
  void factor_block(const Call& call, Index k) const {
    const Matrix<T> block = a_.block(k, k, n_ - k, std::min(width_, n_ - k));
    Scratch scratch(call);
    const Matrix<T> panel = padded_matrix<T>(scratch, block.columns, block.rows).transposed();
    copy_matrix<T>(block, panel);
    factor_panel(call, panel, pivots_ + k);
    copy_matrix<T>(panel, block);
    for (Index i = k; i < k + block.columns; ++i) {
      pivots_[i] += k;
    }
  }

  /// Applies the factored block at k to `count` columns from `first`.
  void update(const Call& call, Index k, Index first, Index count) const {
    const Matrix<T> columns = a_.column_range(first, count);
    const Matrix<T> top = columns.row_range(k, width_);
    const Index below = k + width_;
    swap_rows(columns, k, below);
    Triangular::solve(call, {a_.block(k, k, width_, width_)}, true, true, top);
    gemm(call, Update::Subtract, {a_.block(below, k, n_ - below, width_)}, {top},
         columns.row_range(below, n_ - below));
  }

  void swap_rows(Matrix<T> columns, Index first, Index end) const {
    for (Index i = first; i < end; ++i) {
      Triangular::swap_rows(columns, i, pivots_[i]);
    }
  }

  Matrix<T> a_;
  Index* pivots_;
  Index n_;
  Index width_;
};

}  // namespace

template <class T>
Index factor_lu(const Call& call, Matrix<T> a, Index* pivots) {
  if (a.rows <= scalar_lu_size) {
    return common::eliminate(a, pivots);
  }
  BlockedLU<T>(a, pivots).factor(call);
  for (Index k = 0; k < a.rows; ++k) {
    if (a(k, k) == T{}) {
      return k;
    }
  }
  return common::no_zero_pivot;
}

#define INSTANTIATE(T) template Index factor_lu<T>(const Call&, Matrix<T>, Index*)
HYPERFOLD_FOR_EACH_NUMBER(INSTANTIATE);

}  // namespace simd
