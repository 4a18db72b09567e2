// Arithmetic on small matrices, one to each SIMD lane. Every lane runs the same instructions, so no
// matrix's result depends on its neighbours.
#pragma once

#include "stacks/sizes.hpp"
#include "vector.hpp"

namespace simd::stacks {

/// How many matrices are worked on at once.
template <class T>
inline constexpr int group_size = lanes<Real<T>>;

/// One element of each matrix of a group. Unlike in Vec, complex parts have a vector each.
template <class T>
struct Across {
  Vec<T> re;
};
template <class R>
struct Across<std::complex<R>> {
  Vec<R> re;
  Vec<R> im;
};

/// A matrix in each lane.
template <class T>
using Lanes = Matrix<Across<T>>;

template <class T>
Lanes<T> lane_matrix(Scratch& scratch, Index rows, Index columns) {
  return scratch.matrix<Across<T>>(rows, columns);
}

template <class T>
[[gnu::always_inline]] inline Across<T> of_real(Vec<T> re) {
  Across<T> x;
  x.re = re;
  if constexpr (is_complex<T>) {
    x.im = Vec<T>{};
  }
  return x;
}

/// Applies a function of vectors to the real parts, and to the imaginary ones if there are any.
template <class T, class Function, class... Others>
[[gnu::always_inline]] inline Across<T> by_parts(const Function& function, Across<T> x,
                                                 Others... others) {
  if constexpr (is_complex<T>) {
    return {function(x.re, others.re...), function(x.im, others.im...)};
  } else {
    return {function(x.re, others.re...)};
  }
}

/// Loads an element once, where the compiler would read it again for each use.
template <class T>
[[gnu::always_inline]] inline Across<T> in_registers(Across<T> x) {
  return by_parts([](Vec<T> part) { return rounded(part); }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator*(Across<T> x, Vec<T> factor) {
  return by_parts([factor](Vec<T> part) { return part * factor; }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator-(Across<T> x) {
  return by_parts([](Vec<T> part) { return -part; }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> choose(IntVec<T> mask, Across<T> x, Across<T> y) {
  return by_parts([mask](Vec<T> a, Vec<T> b) { return mask < 0 ? a : b; }, x, y);
}

template <class T>
[[gnu::always_inline]] inline Across<T> conjugated(Across<T> x) {
  if constexpr (is_complex<T>) {
    x.im = -x.im;
  }
  return x;
}

/// sum + a·b
template <class T>
[[gnu::always_inline]] inline Across<T> plus_product(Across<T> sum, Across<T> a, Across<T> b) {
  if constexpr (is_complex<T>) {
    return {multiply_add(-a.im, b.im, multiply_add(a.re, b.re, sum.re)),
            multiply_add(a.im, b.re, multiply_add(a.re, b.im, sum.im))};
  } else {
    return {multiply_add(a.re, b.re, sum.re)};
  }
}

/// sum - a·b
template <class T>
[[gnu::always_inline]] inline Across<T> minus_product(Across<T> sum, Across<T> a, Across<T> b) {
  if constexpr (is_complex<T>) {
    return {sum.re - a.re * b.re + a.im * b.im, sum.im - a.re * b.im - a.im * b.re};
  } else {
    return {sum.re - a.re * b.re};
  }
}

template <class T>
[[gnu::always_inline]] inline Vec<T> squared_size(Across<T> x) {
  if constexpr (is_complex<T>) {
    return rounded(x.re * x.re) + rounded(x.im * x.im);
  } else {
    return x.re * x.re;
  }
}

/// |re| + |im|
template <class T>
[[gnu::always_inline]] inline Vec<T> size_of(Across<T> x) {
  if constexpr (is_complex<T>) {
    return absolute(x.re) + absolute(x.im);
  } else {
    return absolute(x.re);
  }
}

template <class T>
T in_lane(const Across<T>& x, int lane) {
  if constexpr (is_complex<T>) {
    return {x.re[lane], x.im[lane]};
  } else {
    return x.re[lane];
  }
}

template <class Mask>
[[gnu::always_inline]] inline bool any_lane(Mask mask) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return _mm256_movemask_ps(std::bit_cast<__m256>(mask)) != 0;
#else
  return fold_lanes(mask, [](Mask a, Mask b) { return a | b; })[0] != 0;
#endif
}

/// Calls `body(n)`, with the smallest sizes as constants: their loops cost more than their work.
template <class Body>
void with_size(Index n, const Body& body) {
  switch (n) {
    case 2: return body(std::integral_constant<Index, 2>{});
    case 3: return body(std::integral_constant<Index, 3>{});
    case 4: return body(std::integral_constant<Index, 4>{});
    default: return body(n);
  }
}

}  // namespace simd::stacks
