// Reflections and rotations: the unitary steps of every decomposition here.
#pragma once

#include "common/norms.hpp"
#include "kernels.hpp"

namespace scalar {

/// H = I − τ v vᴴ. The first element of v is 1, whatever is stored there.
template <class T>
struct Reflector {
  Vector<const T> v;
  T tau;

  /// The H whose adjoint takes x to a real multiple β of the first unit vector. It leaves β in x[0]
  /// and the rest of v after it.
  static Reflector annihilating(Vector<T> x) {
    using R = Real<T>;
    R largest = 0;
    for (Index i = 1; i < x.size; ++i) {
      largest = std::max(largest, largest_part(x[i]));
    }
    if (largest == 0 && std::imag(x[0]) == 0) {
      return {x, T{}};
    }
    // Work near 1: a subnormal β has too few digits for H to be unitary.
    const R power = std::scalbn(R{1}, std::ilogb(std::max(largest, largest_part(x[0]))));
    const T head = x[0] / power;
    const R length =
        std::sqrt(common::pairwise_sum<R>(0, x.size, [&](Index i) { return abs2(x[i] / power); }));
    const R beta = -std::copysign(length, std::real(head));
    for (Index i = 1; i < x.size; ++i) {
      x[i] = divide(x[i] / power, head - beta);
    }
    x[0] = beta * power;
    return {x, (beta - head) / beta};
  }

  Reflector adjoint() const { return {v, conjugate(tau)}; }

  /// a = H a
  void apply_left(Matrix<T> a) const { apply<false>(a); }
  /// a = a H
  void apply_right(Matrix<T> a) const { apply<true>(a.transposed()); }

 private:
  template <bool Transposed>
  void apply(Matrix<T> a) const {
    for (Index j = 0; tau != T{} && j < a.columns; ++j) {
      const Vector<T> x = a.column(j);
      T weight = x[0];
      for (Index i = 1; i < v.size; ++i) {
        weight += multiply(conjugate_if(!Transposed, v[i]), x[i]);
      }
      weight = multiply(tau, weight);
      x[0] -= weight;
      for (Index i = 1; i < v.size; ++i) {
        x[i] -= multiply(conjugate_if(Transposed, v[i]), weight);
      }
    }
  }
};

/// Sets `q` to the leading columns of the product of `count` reflectors, the kth of which lies in
/// column k of `vectors`, from row k + offset down.
template <class T>
void accumulate(const Call& call, Matrix<const T> vectors, const T* tau, Index count, Index offset,
                Matrix<T> q) {
  set_identity(q);
  for (Index k = count; k-- > 0;) {
    call.check_cancelled();
    Reflector<T>{vectors.column(k).from(k + offset), tau[k]}.apply_left(
        q.from(k + offset, k + offset));
  }
}

/// The real rotation that takes (a, b) to (length, 0).
template <class R>
struct Rotation {
  R c = 1;
  R s = 0;
  R length = 0;

  Rotation(R a, R b) : length(std::hypot(a, b)) {
    if (length > 0) {
      const R scale = length < tiny<R> ? 1 / epsilon<R> : 1;
      const R scaled_length = scale == 1 ? length : std::hypot(a * scale, b * scale);
      c = a * scale / scaled_length;
      s = b * scale / scaled_length;
    }
  }

  template <class T>
  void apply(T& x, T& y) const {
    const T first = c * x + s * y;
    y = c * y - s * x;
    x = first;
  }

  /// Does nothing to a matrix without rows, which stands for vectors that are not wanted.
  template <class T>
  void apply_to_columns(Matrix<T> a, Index first, Index second) const {
    for (Index i = 0; i < a.rows; ++i) {
      apply(a(i, first), a(i, second));
    }
  }
};

/// The eigenvalue of [[a, b], [b, c]] that is nearer to c.
template <class R>
R wilkinson_shift(R a, R b, R c) {
  const R half_gap = (a - c) / 2;
  return b == 0 ? c : c - b * (b / (half_gap + std::copysign(std::hypot(half_gap, b), half_gap)));
}

/// A real tridiagonal or bidiagonal matrix, which iteration reduces to its diagonal.
template <class R>
struct Band {
  R* diagonal;
  R* beside;
  Index size;

  R largest() const {
    return std::max(common::extreme_magnitude<R>({diagonal, size}, true),
                    common::extreme_magnitude<R>({beside, size - 1}, true));
  }

  /// Calls `step(first, last)` on the lowest block that is still coupled, until none is. Returns
  /// false if that takes too long.
  template <class Step>
  bool iterate(const Call& call, const Step& step) const {
    const R floor = epsilon<R> * epsilon<R> * largest();
    const auto is_negligible = [&](Index i) {
      return std::abs(beside[i]) <=
             std::max(floor, epsilon<R> / 2 * (std::abs(diagonal[i]) + std::abs(diagonal[i + 1])));
    };
    Index steps_left = 60 * size;
    for (Index last = size - 1; last > 0;) {
      Index first = last;
      while (first > 0 && !is_negligible(first - 1)) {
        --first;
      }
      if (first > 0) {
        beside[first - 1] = 0;
      }
      if (first == last) {
        --last;
      } else if (--steps_left < 0) {
        return false;
      } else {
        call.check_cancelled();
        step(first, last);
      }
    }
    return true;
  }

  /// Sorts the diagonal, and calls `swap(i, j)` for each exchange.
  template <class Order, class Swap>
  void sort(const Order& order, const Swap& swap) const {
    for (Index i = 0; i < size; ++i) {
      const Index j = std::min_element(diagonal + i, diagonal + size, order) - diagonal;
      std::swap(diagonal[i], diagonal[j]);
      swap(i, j);
    }
  }
};

template <class T>
void swap_columns(Matrix<T> a, Index first, Index second) {
  for (Index i = 0; i < a.rows; ++i) {
    std::swap(a(i, first), a(i, second));
  }
}

}  // namespace scalar
