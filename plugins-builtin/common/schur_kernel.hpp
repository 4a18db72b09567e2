// The kernel of `schur`. `Solver` supplies `assess` as in triangular.hpp, and
//
//   reduce(call, Matrix<T> a, Matrix<T> z), which overwrites a finite, well-scaled a with Zᴴ a Z,
//       in blocks of up to two rows. Both are packed and column-major, and not empty.
#pragma once

#include "common/balance.hpp"
#include "common/qr.hpp"
#include "common/schur_form.hpp"

namespace common {

template <class Solver, class T>
struct SchurKernel : Decomposition<Solver, T, 12> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> t, Matrix<T> z) {
    const Index n = a.rows;
    Scratch scratch(call);
    const WorkingCopy<T> work(scratch, a, Shape::General);
    work.require_finite();
    auto* order = scratch.array<Index>(n);
    const Coupled coupled = isolate_eigenvalues(call, work.matrix, order);
    if (!is_hessenberg(work.matrix)) {
      const Vector<Real<T>> scales = scratch.vector<Real<T>>(n);
      fill(scales, 1);
      put_largest_first(call, work.matrix, coupled, order, scales);
    }
    const Matrix<T> basis = by_columns<T>(scratch, n, n);
    if (coupled.size > 0) {
      Solver::reduce(call, work.matrix, basis);
      SchurForm<T>{work.matrix, basis}.standardise(call);
      apply_shift(Vector<T>{work.matrix.data, n * n}, -work.shift());
      copy_tiled(work.matrix, t);
    } else {
      // A triangle is copied, since scaling it could have lost its smallest elements.
      set_identity(basis);
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) {
          t(i, j) = a(order[i], order[j]);
        }
      }
    }
    copy_tiled(basis, z);
    permute_rows(z, order);
  }

  /// Row i moves to row `order[i]`.
  static void permute_rows(Matrix<T> z, Index* order) {
    for (Index i = 0; i < z.rows; ++i) {
      while (order[i] != i) {
        swap_elements(z.row(i), z.row(order[i]));
        std::swap(order[i], order[order[i]]);
      }
    }
  }
};

template <class Solver>
void add_schur(Registry& registry, const char* name, std::uint32_t order) {
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<SchurKernel<Solver, T>>(
        "hyperfold.schur", {name, "12*n^3", "4*n^2", HF_BACKWARD_STABLE, order});
  });
}

}  // namespace common
