// The plain loops behind the kernels in common/.
#pragma once

#include "common/cholesky.hpp"
#include "common/triangular.hpp"
#include "kernels.hpp"

namespace scalar {

struct Backend {
  template <class T>
  static Rejection assess(const Call&, hf_assessment& needs, double work) {
    needs.work = work;
    return accepted;
  }

  template <class T>
  static void copy(const Call& call, Conjugable<T> source, Matrix<T> target) {
    common::Pace pace(call);
    for (Index i = 0; i < target.rows; ++i) {
      pace.spend(target.columns);
      for (Index j = 0; j < target.columns; ++j) {
        target(i, j) = source(i, j);
      }
    }
  }

  template <class T>
  static void multiply(const Call& call, Conjugable<T> a, Conjugable<T> b, Matrix<T> c) {
    const Index rows_per_task = divide_up(65536, std::max<Index>(1, b.rows() * b.columns()));
    call.parallel_ranges(c.rows, rows_per_task, [&](const Call& task, Index first, Index count) {
      common::Pace pace(task);
      for (Index i = first; i < first + count; ++i) {
        fill(c.row(i), T{});
        for (Index k = 0; k < b.rows(); ++k) {
          pace.spend(c.columns);
          const T factor = a(i, k);
          for (Index j = 0; j < c.columns; ++j) {
            c(i, j) += hyperfold::sdk::multiply(factor, b(k, j));
          }
        }
      }
    });
  }

  template <class T>
  static void solve(const Call& call, Conjugable<T> t, bool lower, bool unit_diagonal,
                    Matrix<T> b) {
    common::substitute(call, t, lower, unit_diagonal, b);
  }

  template <class T>
  static void swap_rows(Matrix<T> b, Index i, Index j) {
    swap_elements(b.row(i), b.row(j));
  }

  template <class T>
  static void cholesky(const Call& call, Matrix<T> a) {
    common::factor_cholesky_rows(call, a);
  }
};

}  // namespace scalar
