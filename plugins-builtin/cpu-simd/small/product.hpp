#pragma once

#include "small/row.hpp"

namespace simd::small {

/// Each row of the product is a sum of the rows of b.
template <class T>
struct Matmul : Kernel {
  static void run(const Call&, Conjugable<T> a, Conjugable<T> b, Matrix<T> c) {
    Row<T> rows[largest_size];
    for (Index k = 0; k < b.rows(); ++k) {
      rows[k] = Row<T>::load(b, k);
    }
    for (Index i = 0; i < c.rows; ++i) {
      Row<T> sum{};
      for (Index k = 0; k < b.rows(); ++k) {
        sum = sum.plus(a(i, k), rows[k]);
      }
      sum.store(c, i);
    }
  }
};

}  // namespace simd::small
