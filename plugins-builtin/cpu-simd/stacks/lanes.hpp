// Arithmetic on small matrices, one to each SIMD lane. Every lane runs the same instructions, so no
// matrix's result depends on its neighbours.
#pragma once

#include "stacks/sizes.hpp"
#include "vector.hpp"

namespace simd::stacks {

/// How many matrices are worked on at once.
template <class T>
inline constexpr int group_size = lanes<Real<T>>;

/// One element of each matrix of a group. Unlike in Vec, complex parts have a vector each. Copies
/// are spelled out, because GCC would move the struct 16 bytes at a time and then stall reading it.
// NOLINTBEGIN(modernize-use-equals-default, bugprone-unhandled-self-assignment)
template <class T>
struct Across {
  Across() = default;
  Across(Vec<T> real) : re(real) {}
  Across(const Across& other) : re(other.re) {}
  Across& operator=(const Across& other) {
    re = other.re;
    return *this;
  }

  Vec<T> re;
};
template <class R>
struct Across<std::complex<R>> {
  Across() = default;
  Across(Vec<R> real, Vec<R> imaginary) : re(real), im(imaginary) {}
  Across(const Across& other) : re(other.re), im(other.im) {}
  Across& operator=(const Across& other) {
    re = other.re;
    im = other.im;
    return *this;
  }

  Vec<R> re;
  Vec<R> im;
};
// NOLINTEND(modernize-use-equals-default, bugprone-unhandled-self-assignment)

/// One for each row or column.
template <class Element>
using PerLine = std::array<Element, line_capacity>;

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

template <class T>
[[gnu::always_inline]] inline Across<T> zeros() {
  return of_real<T>(Vec<T>{});
}

/// Applies a function of vectors to the real parts, and to the imaginary ones if there are any.
template <class T, class Function, class... Others>
[[gnu::always_inline]] inline Across<T> by_parts(const Function& function, const Across<T>& x,
                                                 const Others&... others) {
  if constexpr (is_complex<T>) {
    return {function(x.re, others.re...), function(x.im, others.im...)};
  } else {
    return {function(x.re, others.re...)};
  }
}

/// Loads an element once, where the compiler would read it again for each use.
template <class T>
[[gnu::always_inline]] inline Across<T> in_registers(const Across<T>& x) {
  return by_parts([](Vec<T> part) { return rounded(part); }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator*(const Across<T>& x, Vec<T> factor) {
  return by_parts([factor](Vec<T> part) { return part * factor; }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator-(const Across<T>& x) {
  return by_parts([](Vec<T> part) { return -part; }, x);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator+(const Across<T>& x, const Across<T>& y) {
  return by_parts([](Vec<T> a, Vec<T> b) { return a + b; }, x, y);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator-(const Across<T>& x, const Across<T>& y) {
  return by_parts([](Vec<T> a, Vec<T> b) { return a - b; }, x, y);
}

template <class T>
[[gnu::always_inline]] inline Across<T> operator*(const Across<T>& x, const Across<T>& y) {
  if constexpr (is_complex<T>) {
    return {multiply_add(-x.im, y.im, x.re * y.re), multiply_add(x.im, y.re, x.re * y.im)};
  } else {
    return {x.re * y.re};
  }
}

template <class T>
[[gnu::always_inline]] inline Across<T> choose(IntVec<T> mask, const Across<T>& x,
                                               const Across<T>& y) {
  return by_parts([mask](Vec<T> a, Vec<T> b) { return mask < 0 ? a : b; }, x, y);
}

template <class T>
[[gnu::always_inline]] inline Across<T> conjugated(const Across<T>& x) {
  if constexpr (is_complex<T>) {
    return {x.re, -x.im};
  } else {
    return x;
  }
}

/// sum + a·b
template <class T>
[[gnu::always_inline]] inline Across<T> plus_product(const Across<T>& sum, const Across<T>& a,
                                                     const Across<T>& b) {
  if constexpr (is_complex<T>) {
    return {multiply_add(-a.im, b.im, multiply_add(a.re, b.re, sum.re)),
            multiply_add(a.im, b.re, multiply_add(a.re, b.im, sum.im))};
  } else {
    return {multiply_add(a.re, b.re, sum.re)};
  }
}

/// sum - a·b
template <class T>
[[gnu::always_inline]] inline Across<T> minus_product(const Across<T>& sum, const Across<T>& a,
                                                      const Across<T>& b) {
  return plus_product(sum, -a, b);
}

template <class T>
[[gnu::always_inline]] inline Vec<T> squared_size(const Across<T>& x) {
  if constexpr (is_complex<T>) {
    return rounded(x.re * x.re) + rounded(x.im * x.im);
  } else {
    return x.re * x.re;
  }
}

/// For a number whose square is in range.
template <class T>
[[gnu::always_inline]] inline Across<T> reciprocal(const Across<T>& x) {
  if constexpr (is_complex<T>) {
    return {x.re / squared_size(x), -x.im / squared_size(x)};
  } else {
    return {1 / x.re};
  }
}

/// Of vectors. A NaN in `other` is passed over.
template <class V>
[[gnu::always_inline]] inline V larger(V kept, V other) {
  return other > kept ? other : kept;
}

/// max(|re|, |im|)
template <class T>
[[gnu::always_inline]] inline Vec<T> largest_part_of(const Across<T>& x) {
  if constexpr (is_complex<T>) {
    return larger(absolute(x.re), absolute(x.im));
  } else {
    return absolute(x.re);
  }
}

/// The nearest power of two below a size, of those that are normal and have normal reciprocals.
template <class V>
[[gnu::always_inline]] inline V power_below(V size) {
  using R = ElementOf<V>;
  const V most = broadcast(1 / tiny<R>);
  const V bounded = larger(broadcast(tiny<R>), size < most ? size : most);
  return std::bit_cast<V>(std::bit_cast<IntVec<R>>(bounded) & std::bit_cast<Bits<R>>(infinity<R>));
}

template <class V>
[[gnu::always_inline]] inline V reciprocal_of_power(V power) {
  using R = ElementOf<V>;
  return std::bit_cast<V>(2 * std::bit_cast<Bits<R>>(R{1}) - std::bit_cast<IntVec<R>>(power));
}

/// |re| + |im|
template <class T>
[[gnu::always_inline]] inline Vec<T> size_of(const Across<T>& x) {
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

template <class T>
void set_lane(Across<T>& x, int lane, T value) {
  x.re[lane] = std::real(value);
  if constexpr (is_complex<T>) {
    x.im[lane] = value.imag();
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

/// The largest part of any element of packed matrices, or NaN if one is not finite.
template <class T>
Vec<T> largest_element(const Lanes<T>& a) {
  Vec<T> largest{};
  IntVec<T> finite = ~IntVec<T>{};
  for (Index i = 0; i < a.rows * a.columns; ++i) {
    largest = larger(largest, largest_part_of(a.data[i]));
    finite &= size_of(a.data[i] * broadcast(Real<T>{0.25})) <= huge<T>;
  }
  return finite < 0 ? largest : broadcast(not_a_number<T>);
}

/// Of packed matrices.
template <class T>
void scale_by(Lanes<T> a, Vec<T> factor) {
  for (Index i = 0; i < a.rows * a.columns; ++i) {
    a.data[i] = a.data[i] * factor;
  }
}

/// Of matrices that are packed by rows or by columns.
template <class T>
void set_identities(Lanes<T> a) {
  for (Index i = 0; i < a.rows * a.columns; ++i) {
    // Hidden, because a call of memset would cost more than the smallest of these loops.
    a.data[i] = in_registers(zeros<T>());
  }
  for (Index i = 0; i < std::min(a.rows, a.columns); ++i) {
    a(i, i).re = broadcast<Real<T>>(1);
  }
}

/// Calls `body<Width>(start)` for blocks that cover a range, halving the width for what is left.
template <int Width, bool Repeats = true, class Body>
[[gnu::always_inline]] inline void in_blocks(Index start, Index end, const Body& body) {
  if constexpr (Repeats) {
    for (; start + Width <= end; start += Width) {
      body.template operator()<Width>(start);
    }
  } else if (start + Width <= end) {
    body.template operator()<Width>(start);
    start += Width;
  }
  if constexpr (Width > 1) {
    in_blocks<Width / 2, false>(start, end, body);
  }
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
