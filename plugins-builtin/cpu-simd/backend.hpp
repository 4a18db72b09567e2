// The tuned arithmetic behind the kernels in common/.
#pragma once

#include "copy.hpp"
#include "gemm/gemm.hpp"
#include "kernels.hpp"
#include "triangular/solve.hpp"

namespace simd {

struct Backend : Triangular {
  template <class T>
  static Rejection assess(const Call& call, hf_assessment& needs, double work) {
    return assess_blocked<T>(call, needs, work, 0);
  }

  template <class T>
  static void copy(const Call& call, Conjugable<T> source, Matrix<T> target) {
    copy_matrix<T>(call, source, target);
  }

  template <class T>
  static void multiply(const Call& call, Conjugable<T> a, Conjugable<T> b, Matrix<T> c) {
    gemm(call, Update::Assign, a, b, c);
  }
};

}  // namespace simd
