#pragma once

#include "common/cholesky.hpp"
#include "small/sizes.hpp"

namespace simd::small {

/// A column at a time, straight into the result: its elements' divisions then overlap.
template <class T>
struct Cholesky : Kernel {
  static void run(const Call& call, Conjugable<T> given, Matrix<T> out) {
    // If A = Uᴴ U then Aᵀ = Uᵀ (Uᵀ)ᴴ, so the upper factor is the transposed problem's lower one.
    const Conjugable<T> a = call.flag(0) ? given.transposed() : given;
    const Matrix<T> l = call.flag(0) ? out.transposed() : out;
    for (Index j = 0; j < l.rows; ++j) {
      Real<T> pivot = std::real(a(j, j));
      for (Index k = 0; k < j; ++k) {
        pivot -= abs2(l(j, k));
      }
      if (!common::is_valid_pivot(pivot)) {
        common::fail_indefinite(j);
      }
      const Real<T> root = std::sqrt(pivot);
      l(j, j) = root;
      for (Index i = j + 1; i < l.rows; ++i) {
        T sum = a(i, j);
        for (Index k = 0; k < j; ++k) {
          sum -= multiply(l(i, k), conjugate(l(j, k)));
        }
        l(i, j) = sum / root;
        l(j, i) = T{};
      }
    }
  }
};

}  // namespace simd::small
