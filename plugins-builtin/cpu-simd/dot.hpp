#pragma once

#include "vector.hpp"

namespace simd {

/// A running sum of the products of the numbers in two vectors. The four real products of complex
/// numbers are summed apart, so the imaginary part of xᴴ x is exactly zero.
template <class T, bool ConjugateLeft>
class Dot {
 public:
  [[gnu::always_inline]] void add(Vec<T> left, Vec<T> right) {
    direct_ = multiply_add(left, right, direct_);
    if constexpr (is_complex<T>) {
      crossed_ = multiply_add(left, swap_parts(right), crossed_);
    }
  }

  [[gnu::always_inline]] friend Dot operator+(Dot a, Dot b) {
    a.direct_ += b.direct_;
    a.crossed_ += b.crossed_;
    return a;
  }

  /// The sum for each position in the vectors.
  [[gnu::always_inline]] Vec<T> sums() const {
    if constexpr (is_complex<T>) {
      const Vec<T> real = direct_ + (ConjugateLeft ? swap_parts(direct_) : -swap_parts(direct_));
      const Vec<T> imag = swap_parts(crossed_) + (ConjugateLeft ? -crossed_ : crossed_);
      return shuffle<[](int i) { return i + i % 2 * width_of<Vec<T>>; }>(real, imag);
    } else {
      return direct_;
    }
  }

  [[gnu::always_inline]] T total() const { return sum_lanes<T>(sums()); }

 private:
  Vec<T> direct_{};
  Vec<T> crossed_{};
};

}  // namespace simd
