// Rotations that keep a = Z T Zᴴ while they change the blocks on the diagonal of T.
#pragma once

#include "common/norms.hpp"

namespace common {

/// `z` may have no rows.
template <class T>
struct SchurForm {
  using R = Real<T>;

  /// Makes the 2x2 block at k triangular, unless it is real and its eigenvalues are not. If the
  /// matrix was real, they come out exactly real or exactly conjugate.
  void split_block(Index k, bool was_real) const {
    const Matrix<T> block = t.block(k, k, 2, 2);
    const Quadratic quadratic(block);
    const bool is_pair = was_real && std::real(quadratic.discriminant) < 0;
    if (is_pair && !is_complex<T>) {
      return;
    }
    T root = is_pair ? imaginary_root(quadratic.discriminant) : std::sqrt(quadratic.discriminant);
    root *= std::real(multiply(conjugate(root), quadratic.half_gap)) < 0 ? R{-1} : R{1};
    const T lead = (quadratic.half_gap + root) * quadratic.scale;
    // Mean ± root would cancel if one eigenvalue is much smaller, so correct the diagonal instead.
    const T transfer =
        lead == T{} || is_pair ? T{} : multiply(divide(block(0, 1), lead), block(1, 0));
    const T first = is_pair ? (block(0, 0) + block(1, 1)) / R{2} + root * quadratic.scale
                            : block(0, 0) + transfer;
    const T second = is_pair ? conjugate(first) : block(1, 1) - transfer;
    turn(k, lead, block(1, 0));
    set_triangle(k, first, second);
  }

  /// Leaves no 2x2 block but a real one for a complex pair, with equal elements on its diagonal.
  void standardise(const Call& call, bool was_real = !is_complex<T>) const {
    Pace pace(call);
    for (Index k = 0; k + 1 < t.rows; ++k) {
      if (t(k + 1, k) != T{}) {
        pace.spend(8 * t.rows);
        equalise_block(k);
      }
      if (t(k + 1, k) != T{}) {
        split_block(k, was_real);
      }
    }
  }

  /// Exchanges eigenvalues k and k + 1 of a triangle.
  void exchange(Index k) const {
    const T first = t(k, k);
    const T second = t(k + 1, k + 1);
    const bool is_coupled = t(k, k + 1) != T{};
    turn(k, t(k, k + 1), is_coupled ? second - first : T{1});
    set_triangle(k, second, first);
  }

  /// Whether index k was only permuted, so that its eigenvalue is an element of the matrix.
  bool is_exact(Index k) const {
    Index count = 0;
    for (Index i = 0; i < z.rows && count < 2; ++i) {
      count += z(i, k) != T{} ? 1 : 0;
    }
    return count == 1;
  }

  R largest_element() const {
    R largest = 0;
    for (Index i = 0; i < t.rows; ++i) {
      for (Index j = i; j < t.rows; ++j) {
        largest = std::max(largest, largest_part(t(i, j)));
      }
    }
    return largest;
  }

  Matrix<T> t;
  Matrix<T> z;

 private:
  /// A block's eigenvalues are the mean of its diagonal ± scale √discriminant. Without the scale, a
  /// tiny block's products would underflow.
  struct Quadratic {
    explicit Quadratic(Matrix<T> block)
        : half_gap((block(0, 0) - block(1, 1)) / R{2}),
          scale(std::max({abs1(half_gap), abs1(block(0, 1)), abs1(block(1, 0))})) {
      half_gap /= scale;
      discriminant =
          multiply(half_gap, half_gap) + multiply(block(0, 1) / scale, block(1, 0) / scale);
    }

    T half_gap;
    R scale;
    T discriminant;
  };

  static T imaginary_root(T negative) {
    if constexpr (is_complex<T>) {
      return {0, std::sqrt(-negative.real())};
    } else {
      return not_a_number<T>;
    }
  }

  void equalise_block(Index k) const {
    if constexpr (!is_complex<T>) {
      const T gap = t(k, k) - t(k + 1, k + 1);
      if (gap != 0 && Quadratic(t.block(k, k, 2, 2)).discriminant < 0) {
        const T mean = t(k, k) - gap / 2;
        // The tangent of twice the angle is −gap / sum.
        const T sum = t(k, k + 1) + t(k + 1, k);
        turn(k, sum + std::copysign(std::hypot(sum, gap), sum), -gap);
        t(k, k) = t(k + 1, k + 1) = mean;
      }
    }
  }

  void set_triangle(Index k, T first, T second) const {
    t(k, k) = first;
    t(k + 1, k + 1) = second;
    t(k + 1, k) = T{};
  }

  /// The rotation of the indices k and k + 1 whose first column is a multiple of (x, y).
  void turn(Index k, T x, T y) const {
    const R scale = std::max(largest_part(x), largest_part(y));
    if (scale == 0) {
      return;
    }
    x /= scale;
    y /= scale;
    const R length = std::sqrt(abs2(x) + abs2(y));
    const auto rotate = [](Vector<T> u, Vector<T> v, T c, R s) {
      for (Index i = 0; i < u.size; ++i) {
        const T old = u[i];
        u[i] = multiply(c, old) + s * v[i];
        v[i] = multiply(conjugate(c), v[i]) - s * old;
      }
    };
    // The phase of y goes into c, which halves the work of s.
    const R size = std::imag(y) == 0 ? std::real(y) : std::abs(y);
    const T c = (std::imag(y) == 0 ? x : multiply(x, conjugate(y) / size)) / length;
    const R s = size / length;
    rotate(t.row(k).from(k), t.row(k + 1).from(k), conjugate(c), s);
    rotate(t.column(k).segment(0, k + 2), t.column(k + 1).segment(0, k + 2), c, s);
    if (z.rows > 0) {
      rotate(z.column(k), z.column(k + 1), c, s);
    }
  }
};

}  // namespace common
