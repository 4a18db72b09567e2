// Arithmetic on small matrices, one in each SIMD lane. Every lane runs the same instructions, so no
// matrix's result depends on its neighbours.
//
// The algorithms beside this header take Matrix<Pack<T, Width>> views of the caller's memory, which
// are packed by rows unless a function says otherwise. They allocate nothing and throw nothing. One
// that can fail returns the lanes that have no result; the other lanes are unaffected. One that
// takes `meanwhile` calls it once for each column above size 4, so that the caller can overlap
// other work.
#pragma once

#include <array>
#include <hyperfold/lanes/simd.hpp>
#include <hyperfold/sdk/views.hpp>

namespace hyperfold::lanes {

/// LU, the eigensolvers and the SVD fail in every lane for more columns than this. With an
/// iteration's few matrices of this size in each lane, a group still fits in the L2 cache.
inline constexpr Index largest_size = 32;

/// Rows or columns that a factorisation updates together, to hide the FMA's latency.
inline constexpr int column_block = 4;

/// One value per row or column. Some algorithms look a little past the last.
template <class Element>
using PerLine = std::array<Element, largest_size + 4>;

// Copies are spelled out, because GCC would move the struct 16 bytes at a time and then stall
// reading it.
// NOLINTBEGIN(modernize-use-equals-default, bugprone-unhandled-self-assignment)

/// One element of each of Width matrices. Real and imaginary parts have a vector each.
template <class T, int Width = native_bytes / sizeof(Real<T>)>
struct Pack {
  using Number = T;
  using Simd = SimdOf<T, Width>;
  static constexpr int width = Width;
  static constexpr int parts = 1;

  Pack() = default;
  Pack(Simd real) : re(real) {}
  Pack(const Pack& other) : re(other.re) {}
  Pack& operator=(const Pack& other) {
    re = other.re;
    return *this;
  }

  Simd re;
};

template <class R, int Width>
struct Pack<std::complex<R>, Width> {
  using Number = std::complex<R>;
  using Simd = SimdOf<R, Width>;
  static constexpr int width = Width;
  static constexpr int parts = 2;

  Pack() = default;
  Pack(Simd real, Simd imaginary = Simd{}) : re(real), im(imaginary) {}
  Pack(const Pack& other) : re(other.re), im(other.im) {}
  Pack& operator=(const Pack& other) {
    re = other.re;
    im = other.im;
    return *this;
  }

  Simd re;
  Simd im;
};
// NOLINTEND(modernize-use-equals-default, bugprone-unhandled-self-assignment)

template <class P>
concept AnyPack = std::is_same_v<P, Pack<typename P::Number, P::width>>;

/// A real number in each lane.
template <class P>
using Simd = typename P::Simd;
template <class P>
using Mask = MaskOf<Simd<P>>;
template <class P>
using RealOf = Real<typename P::Number>;
template <class P>
using RealPack = Pack<RealOf<P>, P::width>;

template <AnyPack P>
Matrix<P> packed(P* data, Index rows, Index columns) {
  return {data, rows, columns, columns, 1};
}

template <AnyPack P>
[[gnu::always_inline]] inline P zeros() {
  return P(Simd<P>{});
}

/// Applies a function of vectors to the real parts, and to the imaginary ones if there are any.
template <AnyPack P, class Function, class... Others>
[[gnu::always_inline]] inline P by_parts(const Function& function, const P& x,
                                         const Others&... others) {
  if constexpr (P::parts == 2) {
    return {function(x.re, others.re...), function(x.im, others.im...)};
  } else {
    return {function(x.re, others.re...)};
  }
}

/// Loads an element once, where the compiler would read it again for each use.
template <AnyPack P>
[[gnu::always_inline]] inline P in_registers(const P& x) {
  return by_parts([](Simd<P> part) { return rounded(part); }, x);
}

template <AnyPack P>
[[gnu::always_inline]] inline P operator*(const P& x, Simd<P> factor) {
  return by_parts([factor](Simd<P> part) { return part * factor; }, x);
}

template <AnyPack P>
[[gnu::always_inline]] inline P operator/(const P& x, Simd<P> divisor) {
  return by_parts([divisor](Simd<P> part) { return part / divisor; }, x);
}

template <AnyPack P>
[[gnu::always_inline]] inline P operator-(const P& x) {
  return by_parts([](Simd<P> part) { return -part; }, x);
}

template <AnyPack P>
[[gnu::always_inline]] inline P operator+(const P& x, const P& y) {
  return by_parts([](Simd<P> a, Simd<P> b) { return a + b; }, x, y);
}

template <AnyPack P>
[[gnu::always_inline]] inline P operator-(const P& x, const P& y) {
  return by_parts([](Simd<P> a, Simd<P> b) { return a - b; }, x, y);
}

template <AnyPack P>
[[gnu::always_inline]] inline P operator*(const P& x, const P& y) {
  if constexpr (P::parts == 2) {
    return {multiply_add(-x.im, y.im, x.re * y.re), multiply_add(x.im, y.re, x.re * y.im)};
  } else {
    return {x.re * y.re};
  }
}

/// x in the lanes of the mask, and y in the others.
template <AnyPack P>
[[gnu::always_inline]] inline P choose(Mask<P> mask, const P& x, const P& y) {
  return by_parts([mask](Simd<P> a, Simd<P> b) { return select(mask, a, b); }, x, y);
}

template <AnyPack P>
[[gnu::always_inline]] inline P conjugated(const P& x) {
  if constexpr (P::parts == 2) {
    return {x.re, -x.im};
  } else {
    return x;
  }
}

/// sum + a·b
template <AnyPack P>
[[gnu::always_inline]] inline P plus_product(const P& sum, const P& a, const P& b) {
  if constexpr (P::parts == 2) {
    return {multiply_add(-a.im, b.im, multiply_add(a.re, b.re, sum.re)),
            multiply_add(a.im, b.re, multiply_add(a.re, b.im, sum.im))};
  } else {
    return {multiply_add(a.re, b.re, sum.re)};
  }
}

/// sum - a·b
template <AnyPack P>
[[gnu::always_inline]] inline P minus_product(const P& sum, const P& a, const P& b) {
  return plus_product(sum, -a, b);
}

template <AnyPack P>
[[gnu::always_inline]] inline Simd<P> squared_size(const P& x) {
  if constexpr (P::parts == 2) {
    return rounded(x.re * x.re) + rounded(x.im * x.im);
  } else {
    return x.re * x.re;
  }
}

/// |x|² must not overflow or underflow.
template <AnyPack P>
[[gnu::always_inline]] inline P reciprocal(const P& x) {
  if constexpr (P::parts == 2) {
    return conjugated(x) / squared_size(x);
  } else {
    return {1 / x.re};
  }
}

/// A true division, so that a row cancels its duplicate exactly. Squares must be in range.
template <AnyPack P>
[[gnu::always_inline]] inline P quotient(const P& x, const P& y) {
  if constexpr (P::parts == 2) {
    return P(rounded(x.re * y.re) + rounded(x.im * y.im),
             rounded(x.im * y.re) - rounded(x.re * y.im)) /
           squared_size(y);
  } else {
    return x / y.re;
  }
}

/// max(|re|, |im|)
template <AnyPack P>
[[gnu::always_inline]] inline Simd<P> largest_part_of(const P& x) {
  if constexpr (P::parts == 2) {
    return larger(absolute(x.re), absolute(x.im));
  } else {
    return absolute(x.re);
  }
}

/// |re| + |im|
template <AnyPack P>
[[gnu::always_inline]] inline Simd<P> size_of(const P& x) {
  if constexpr (P::parts == 2) {
    return absolute(x.re) + absolute(x.im);
  } else {
    return absolute(x.re);
  }
}

template <AnyPack P>
typename P::Number in_lane(const P& x, int lane) {
  if constexpr (P::parts == 2) {
    return {x.re[lane], x.im[lane]};
  } else {
    return x.re[lane];
  }
}

template <AnyPack P>
void set_lane(P& x, int lane, typename P::Number value) {
  x.re[lane] = std::real(value);
  if constexpr (P::parts == 2) {
    x.im[lane] = value.imag();
  }
}

/// The largest part of any element, or NaN if one is not finite.
template <AnyPack P>
Simd<P> largest_element(const Matrix<P>& a) {
  using R = RealOf<P>;
  Simd<P> largest{};
  Mask<P> finite = ~Mask<P>{};
  for (Index i = 0; i < a.rows * a.columns; ++i) {
    largest = larger(largest, largest_part_of(a.data[i]));
    finite &= size_of(a.data[i] * filled<Simd<P>>(0.25)) <= huge<R>;
  }
  return select(finite, largest, filled<Simd<P>>(not_a_number<R>));
}

template <AnyPack P>
void scale_by(Matrix<P> a, Simd<P> factor) {
  for (Index i = 0; i < a.rows * a.columns; ++i) {
    a.data[i] = a.data[i] * factor;
  }
}

/// `a` must be packed, by rows or by columns.
template <AnyPack P>
void set_identities(Matrix<P> a) {
  for (Index i = 0; i < a.rows * a.columns; ++i) {
    // Without in_registers the compiler calls memset, which costs more than a short loop.
    a.data[i] = in_registers(zeros<P>());
  }
  for (Index i = 0; i < std::min(a.rows, a.columns); ++i) {
    a(i, i).re = filled<Simd<P>>(1);
  }
}

}  // namespace hyperfold::lanes
