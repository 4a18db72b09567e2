// The operations that vector types lack.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include <cstring>
#include <hyperfold/lanes/vectors.hpp>
#include <utility>

namespace hyperfold::lanes {

/// Calls `body(i)` for each i below Count, unrolled, so that arrays of vectors stay in registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void unroll(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < Count; ++i) {
    body(i);
  }
}

/// The vector whose lane i is `lane(i)`.
template <class V, class Lane>
[[gnu::always_inline]] inline V generate(const Lane& lane) {
  if constexpr (is_twin<V>) {
    using Half = decltype(V::low);
    return {generate<Half>(lane), generate<Half>([&](int i) { return lane(i + width_of<Half>); })};
  } else {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return V{static_cast<ElementOf<V>>(lane(I))...};
    }(std::make_integer_sequence<int, width_of<V>>{});
  }
}

/// Lane i of the result is lane `Source(i)` of `a` followed by `b`.
template <auto Source, class V>
[[gnu::always_inline]] inline V shuffle(V a, V b) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(a, b, Source(I)...);
  }(std::make_integer_sequence<int, width_of<V>>{});
}

template <class V>
[[gnu::always_inline]] inline V filled(ElementOf<V> value) {
  return value - V{};  // Subtracting zero, unlike adding it, keeps a negative zero.
}

/// a in the lanes of the mask, and b in the others.
template <class V>
[[gnu::always_inline]] inline V select(MaskOf<V> mask, V a, V b) {
  if constexpr (is_twin<V>) {
    return {select(mask.low, a.low, b.low), select(mask.high, a.high, b.high)};
  } else {
    return mask < 0 ? a : b;
  }
}

/// The same bits, as a vector of another type.
template <class To, class V>
[[gnu::always_inline]] inline To recast(V v) {
  if constexpr (is_twin<V>) {
    return {recast<decltype(To::low)>(v.low), recast<decltype(To::low)>(v.high)};
  } else {
    return std::bit_cast<To>(v);
  }
}

/// a·b + c. With FMA instructions it is rounded once, whatever the compiler's tuning says.
template <class V>
[[gnu::always_inline]] inline V multiply_add(V a, V b, V c) {
  [[maybe_unused]] constexpr bool single = sizeof(ElementOf<V>) == 4;
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64 && single) {
    return _mm512_fmadd_ps(a, b, c);
  } else if constexpr (sizeof(V) == 64) {
    return _mm512_fmadd_pd(a, b, c);
  }
#endif
#if defined(__AVX2__) && defined(__FMA__)
  if constexpr (sizeof(V) == 32 && single) {
    return _mm256_fmadd_ps(a, b, c);
  } else if constexpr (sizeof(V) == 32) {
    return _mm256_fmadd_pd(a, b, c);
  }
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return generate<V>([&](int i) { return std::fma(a[i], b[i], c[i]); });
#else
  return a * b + c;
#endif
}

template <class V>
[[gnu::always_inline]] inline Twin<V> multiply_add(Twin<V> a, Twin<V> b, Twin<V> c) {
  return {multiply_add(a.low, b.low, c.low), multiply_add(a.high, b.high, c.high)};
}

template <class V>
[[gnu::always_inline]] inline V square_root(V v) {
  [[maybe_unused]] constexpr bool single = sizeof(ElementOf<V>) == 4;
#if defined(__AVX512F__)
  // The masked forms, because GCC 12 warns about its own unmasked ones.
  if constexpr (sizeof(V) == 64 && single) {
    return _mm512_maskz_sqrt_ps(0xFFFF, v);
  } else if constexpr (sizeof(V) == 64) {
    return _mm512_maskz_sqrt_pd(0xFF, v);
  }
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32 && single) {
    return _mm256_sqrt_ps(v);
  } else if constexpr (sizeof(V) == 32) {
    return _mm256_sqrt_pd(v);
  }
#endif
  return generate<V>([&](int i) { return std::sqrt(v[i]); });
}

template <class V>
[[gnu::always_inline]] inline Twin<V> square_root(Twin<V> v) {
  return {square_root(v.low), square_root(v.high)};
}

/// Keeps a product from being fused into a later sum, where a·b − b·a has to be exactly zero.
template <class V>
[[gnu::always_inline]] inline V rounded(V v) {
  if constexpr (is_twin<V>) {
    return {rounded(v.low), rounded(v.high)};
  } else if constexpr (requires { v[0]; } && sizeof(V) < 16) {
    return generate<V>([&](int i) { return rounded(v[i]); });
  } else {
#if defined(__x86_64__)
    asm("" : "+v"(v));
#else
    asm("" : "+w"(v));
#endif
    return v;
  }
}

template <class V>
[[gnu::always_inline]] inline V absolute(V v) {
  if constexpr (width_of<V> == 1) {
    return V{std::abs(v[0])};
  } else {
    constexpr auto all_but_sign = std::numeric_limits<Bits<ElementOf<V>>>::max();
    return recast<V>(recast<MaskOf<V>>(v) & all_but_sign);
  }
}

/// The maximum of the two, or `kept` if `other` is NaN.
template <class V>
[[gnu::always_inline]] inline V larger(V kept, V other) {
  if constexpr (is_twin<V>) {
    return {larger(kept.low, other.low), larger(kept.high, other.high)};
  } else {
    return other > kept ? other : kept;
  }
}

/// Rounds `size` down to a power of two, clamped so that the power and its reciprocal are normal.
template <class V>
[[gnu::always_inline]] inline V power_below(V size) {
  using R = ElementOf<V>;
  const V most = filled<V>(1 / tiny<R>);
  const V bounded = larger(filled<V>(tiny<R>), select(size < most, size, most));
  return recast<V>(recast<MaskOf<V>>(bounded) & std::bit_cast<Bits<R>>(infinity<R>));
}

template <class V>
[[gnu::always_inline]] inline V reciprocal_of_power(V power) {
  using R = ElementOf<V>;
  return recast<V>(2 * std::bit_cast<Bits<R>>(R{1}) - recast<MaskOf<V>>(power));
}

template <class V>
[[gnu::always_inline]] inline V exponent_of_power(V power) {
  using R = ElementOf<V>;
  constexpr int fraction_bits = std::numeric_limits<R>::digits - 1;
  // In a number this large, the lowest bits count whole numbers.
  constexpr R large = Bits<R>{1} << fraction_bits;
  const V biased =
      recast<V>((recast<MaskOf<V>>(power) >> fraction_bits) | std::bit_cast<Bits<R>>(large));
  return biased - (large + (std::numeric_limits<R>::max_exponent - 1));
}

/// Combines lanes pairwise until Keep are left; those come first in the result.
template <int Keep = 1, int Width = 0, class V, class Combine>
[[gnu::always_inline]] inline V fold_lanes(V v, const Combine& combine) {
  constexpr int width = Width == 0 ? width_of<V> : Width;
  if constexpr (width == Keep) {
    return v;
  } else {
    return fold_lanes<Keep, width / 2>(
        combine(v, shuffle<[](int i) { return i ^ (width / 2); }>(v, v)), combine);
  }
}

template <class M>
[[gnu::always_inline]] inline bool any_lane(M mask) {
#if defined(__AVX512DQ__)
  if constexpr (sizeof(M) == 64) {
    return _mm512_movepi32_mask(std::bit_cast<__m512i>(mask)) != 0;
  }
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(M) == 32) {
    return _mm256_movemask_ps(std::bit_cast<__m256>(mask)) != 0;
  }
#endif
  return fold_lanes(mask, [](M a, M b) { return a | b; })[0] != 0;
}

template <class M>
[[gnu::always_inline]] inline bool any_lane(Twin<M> mask) {
  return any_lane(mask.low | mask.high);
}

}  // namespace hyperfold::lanes
