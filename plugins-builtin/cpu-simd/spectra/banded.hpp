// The problems that reduce to a real band: Hermitian eigenvalues and the SVD.
#pragma once

#include "common/graded/refine.hpp"
#include "qr/reflectors.hpp"
#include "qr/tall.hpp"
#include "spectra/bands.hpp"
#include "spectra/reduction.hpp"
#include "spectra/workspace.hpp"

namespace simd::spectra {

template <class R>
common::Band<R> new_band(Scratch& scratch, Index size) {
  R* elements = scratch.array<R>(2 * size);
  return {elements, elements + size, size};
}

template <class R>
Matrix<R> new_basis(Scratch& scratch, Index size) {
  return padded_matrix<R>(scratch, size, size).transposed();
}

/// Column j of `target` becomes column `order[j]` of `basis`.
template <class T>
void write_in_order(const Call& call, Matrix<Real<T>> basis, const Index* order, Matrix<T> target) {
  // Enough columns at once to fill whole cache lines, if the target's rows are contiguous.
  const Index width = target.row_stride == 1 ? 1 : 16;
  for_each_share(for_pass_over(call, target), basis.columns, width, [&](Index first) {
    if (width == 1) {
      copy(basis.column(order[first]), target.column(first));
      return;
    }
    const Index end = std::min(first + width, basis.columns);
    for (Index i = 0; i < basis.rows; ++i) {
      for (Index j = first; j < end; ++j) {
        target(i, j) = basis(i, order[j]);
      }
    }
  });
}

/// Outside its first `size` rows and columns, `a` becomes the identity.
template <class T>
void extend_by_identity(Matrix<T> a, Index size) {
  const auto clear_part = [](Matrix<T> part) {
    fill(part.row_stride == 1 ? part.transposed() : part, T{});
  };
  clear_part(a.from(size, 0));
  clear_part(a.block(0, size, size, a.columns - size));
  fill(a.from(size, size).diagonal(), T{1});
}

/// The SVD of a workspace, which is destroyed. A `vh` without rows means values alone.
template <class T>
void decompose(const Call& call, Matrix<T> a, const common::Band<Real<T>>& band, Matrix<T> u,
               Matrix<T> vh) {
  using R = Real<T>;
  const Index n = a.columns;
  Scratch scratch(call);
  T* left_tau = scratch.array<T>(2 * n);
  T* right_tau = left_tau + n;
  reduce_to_bidiagonal(call, a, band, left_tau, right_tau);

  const Matrix<R> left = new_basis<R>(scratch, vh.rows);
  const Matrix<R> right = new_basis<R>(scratch, vh.rows);
  auto* order = scratch.array<Index>(n);
  solve_bidiagonal(call, band, left, right, order);
  if (vh.rows == 0) {
    return;
  }
  const auto finish = [&](const Call& task, Index side) {
    if (side == 0) {
      write_in_order(task, left, order, u.block(0, 0, n, n));
      extend_by_identity(u, n);
      apply_reflectors(task, {a, left_tau}, u);
    } else {
      write_in_order(task, right, order, vh.transposed());
      const Reflectors<T> conjugate_p{a.block(0, 1, n - 1, n - 1).transposed(), right_tau, true};
      apply_reflectors(task, conjugate_p, vh.transposed().from(1, 0));
    }
  };
  if (n >= threaded_tree_size && a.rows <= side_by_side_size) {
    for_each_task(call, 2, finish);
  } else {
    finish(call, 0);
    finish(call, 1);
  }
}

/// A Hermitian workspace, filled from the lower triangle of `a`.
template <class T>
Matrix<T> hermitian_workspace(const Call& call, Scratch& scratch, Conjugable<T> a) {
  const Index n = a.rows();
  const Matrix<T> work = workspace<T>(scratch, n, n);
  copy_matrix<T>(call, a, work);
  for (Index j = 0; j < n; ++j) {
    for (Index i = first_row<T>(Shape::Hermitian, j); i < j; ++i) {
      work(i, j) = conjugate(work(j, i));
    }
    work(j, j) = std::real(work(j, j));
  }
  return work;
}

/// The call's first attribute tells whether to read the upper triangle.
template <class T>
void solve_hermitian(const Call& whole, Matrix<const T> a, Vector<Real<T>> values,
                     const Matrix<T>* vectors) {
  using R = Real<T>;
  const Index n = a.rows;
  const double effort = vector_work<T>(static_cast<double>(n * n) * static_cast<double>(n));
  const Call call = effort < threaded_hermitian_work ? whole.serial() : whole;
  Scratch scratch(call);
  const Matrix<T> work = hermitian_workspace(
      call, scratch, call.flag(0) ? Conjugable<T>{a}.adjoint() : Conjugable<T>{a});
  const int shift = rescale(work, Shape::Hermitian);
  const common::Band<R> band = new_band<R>(scratch, n);
  T* tau = scratch.array<T>(n);
  reduce_to_tridiagonal(call, work, band, tau);
  {
    Scratch inner(call);
    const Matrix<R> basis = new_basis<R>(inner, vectors != nullptr ? n : 0);
    auto* order = inner.array<Index>(n);
    solve_tridiagonal(call, band, basis, order);
    restore(band.diagonal, shift, values);
    if (vectors == nullptr) {
      return;
    }
    write_in_order(call, basis, order, *vectors);
  }
  apply_reflectors(call, {work.block(1, 0, n - 1, n - 1), tau}, vectors->from(1, 0));
}

template <class T>
bool takes_qr_first(Matrix<T> a) {
  return a.rows >= tall_ratio * a.columns &&
         (a.columns >= least_qr_first_columns || a.rows > longest_running_sum * vector_length<T>);
}

/// Leaves the reflectors of its QR factorisation in `a`, and returns R in a new workspace.
template <class T>
Matrix<T> triangle_of(const Call& call, Scratch& scratch, Matrix<T> a, T* tau) {
  const Index n = a.columns;
  factor_qr(call, a, tau);
  const Matrix<T> triangle = workspace<T>(scratch, n, n);
  for (Index j = 0; j < n; ++j) {
    std::fill_n(std::copy_n(&a(0, j), j + 1, &triangle(0, j)), n - j - 1, T{});
  }
  return triangle;
}

/// `a` is square or tall.
template <class T>
void solve_singular(const Call& call, Matrix<const T> a, Vector<Real<T>> values, const Matrix<T>* u,
                    const Matrix<T>* vh) {
  const Index n = a.columns;
  const Matrix<T> left = u != nullptr ? *u : Matrix<T>{};
  const Matrix<T> right = u != nullptr ? *vh : Matrix<T>{};
  if (shorten_by_slabs<T>(call, {a}, left, [&](Matrix<T> shorter, Matrix<T> its_u) {
        solve_singular<T>(call, shorter, values, u != nullptr ? &its_u : nullptr, vh);
        // The shorter matrix has the grading of the columns, and may suit Jacobi's method.
        if (u != nullptr && common::graded::suits_jacobi(shorter.rows, n) &&
            !common::graded::suits_jacobi(a.rows, n)) {
          common::graded::refine_singular<T>(call, {shorter}, values, &its_u, vh);
        }
      })) {
    return;
  }
  Scratch scratch(call);
  const Matrix<T> work = workspace<T>(scratch, a.rows, n);
  copy_matrix<T>(call, {a}, work);
  const int shift = rescale(work, Shape::General);
  const auto band = new_band<Real<T>>(scratch, n);
  if (!takes_qr_first(a)) {
    decompose(call, work, band, left, right);
  } else {
    T* tau = scratch.array<T>(n);
    const Matrix<T> triangle = triangle_of(call, scratch, work, tau);
    const Matrix<T> top = left.block(0, 0, right.rows, right.rows);
    // If A is too tall for Jacobi refinement, refine R, which has the grading of A's columns.
    using common::graded::suits_jacobi;
    const bool refines = u != nullptr && suits_jacobi(n, n) && !suits_jacobi(a.rows, n);
    const Matrix<T> kept = refines ? scratch.copy_of(triangle) : Matrix<T>{};
    decompose(call, triangle, band, top, right);
    if (refines) {
      common::graded::refine_singular<T>(call, {kept}, {band.diagonal, n}, &top, &right);
    }
    if (u != nullptr) {
      extend_by_identity(left, n);
      apply_reflectors(call, {work, tau}, left);
    }
  }
  restore(band.diagonal, shift, values);
}

}  // namespace simd::spectra
