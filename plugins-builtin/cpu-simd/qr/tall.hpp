// A tall matrix in slabs of rows that each fit in a cache, and go to the threads.
#pragma once

#include "copy.hpp"
#include "gemm/gemm.hpp"
#include "largest_part.hpp"
#include "qr/sizes.hpp"

namespace simd {

/// Sets the leading columns of Q, unless `q` has none, and R. A matrix that is not finite gives
/// NaN.
template <class T>
void find_q_and_r(const Call& call, Conjugable<T> a, Matrix<T> q, Matrix<T> r);

/// Factors slabs of narrow_slab_rows, one in each SIMD lane. Each has a square block of `squares`.
/// Without `q`, that gets the slab's R. With it, the slab of `q` gets Q times that block.
template <class T>
void reduce_in_lanes(const Call& call, Conjugable<T> a, Matrix<T> squares, Matrix<T> q);

/// If `a` has several slabs, replaces each by its R, and calls `finish(shorter, its_q)`. That must
/// decompose the shorter matrix into `its_q`, which has orthonormal columns or none, times
/// anything. `q` then gets the same factor of `a`. Returns false, having finished nothing, if `a`
/// is too short or some R is not finite.
///
/// The first rows are left as they are. A reflector depends only on those and on inner products, so
/// the shorter matrix has the R of `a`, signs included.
template <class T, class Finish>
bool shorten_by_slabs(const Call& call, Conjugable<T> a, Matrix<T> q, const Finish& finish) {
  const Index n = a.columns();
  if (n == 0 || q.columns > n) {
    return false;
  }
  const bool in_lanes = n <= most_narrow_columns;
  const Index height = in_lanes ? narrow_slab_rows(n) : slab_rows<T>(n);
  const Index count = (a.rows() - n) / height;
  if (count < (in_lanes ? vector_length<Real<T>> : 2)) {
    return false;
  }
  const Index kept = in_lanes ? a.rows() - count * height : n;
  const auto start = [&](Index slab) { return kept + slab * (a.rows() - kept) / count; };
  const auto rows_of = [&](Matrix<T> x, Index first, Index end) {
    return x.columns > 0 ? x.row_range(first, end - first) : x;
  };
  Scratch scratch(call);
  const Matrix<T> shorter = scratch.matrix<T>(kept + count * n, n);
  const Matrix<T> its_q = scratch.matrix<T>(shorter.rows, q.columns);
  const Conjugable<T> slabs = a.block(kept, 0, a.rows() - kept, n);
  copy_matrix<T>(call, a.block(0, 0, kept, n), shorter.row_range(0, kept));
  if (in_lanes) {
    reduce_in_lanes<T>(call, slabs, shorter.from(kept, 0), {});
  }
  call.parallel_for(in_lanes ? 0 : count, [&](const Call& task, Index slab) {
    find_q_and_r<T>(task.serial(), a.block(start(slab), 0, start(slab + 1) - start(slab), n),
                    rows_of(q, start(slab), start(slab + 1)),
                    shorter.row_range(kept + slab * n, n));
  });
  LargestPart<T> largest;
  largest.add(shorter.data, shorter.rows * n);
  if (!std::isfinite(largest.value())) {
    return false;
  }
  finish(shorter, its_q);
  if (q.columns > 0) {
    copy_matrix<T>(its_q.row_range(0, kept), q.row_range(0, kept));
    if (in_lanes) {
      reduce_in_lanes<T>(call, slabs, its_q.from(kept, 0), q.from(kept, 0));
    }
    call.parallel_for(in_lanes ? 0 : count, [&](const Call& task, Index slab) {
      Scratch own(task);
      const Matrix<T> target = rows_of(q, start(slab), start(slab + 1));
      const Matrix<T> old = own.matrix<T>(target.rows, n);
      copy_matrix<T>(target, old);
      gemm(task.serial(), Update::Assign, {old}, {its_q.row_range(kept + slab * n, n)}, target);
    });
  }
  return true;
}

}  // namespace simd
