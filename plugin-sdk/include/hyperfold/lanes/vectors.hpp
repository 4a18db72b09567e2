// Vector types at any width that is a power of two.
#pragma once

#include <hyperfold/sdk/numeric.hpp>

namespace hyperfold::lanes {

using namespace sdk;

/// The size of the widest vector that the compiler's flags allow.
#if defined(__AVX512F__)
inline constexpr int native_bytes = 64;
#elif defined(__AVX2__)
inline constexpr int native_bytes = 32;
#else
inline constexpr int native_bytes = 16;
#endif

template <class Element, int Width>
struct VectorOf {
  using Type __attribute__((vector_size(Width * sizeof(Element)))) = Element;
};

template <class V>
using ElementOf = std::remove_cvref_t<decltype(V{}[0])>;
template <class V>
inline constexpr int width_of = sizeof(V) / sizeof(ElementOf<V>);

/// An integer as wide as T's real type.
template <class T>
using Bits = std::conditional_t<sizeof(Real<T>) == 4, std::int32_t, std::int64_t>;

/// A vector that is wider than the machine's. Small matrices mostly wait for their own square roots
/// and divisions, and the processor works on the other half meanwhile. The compiler's own wide
/// vectors will not do: GCC compares them one number at a time.
template <class V>
struct Twin {
  ElementOf<V>& operator[](int lane) { return reinterpret_cast<ElementOf<V>*>(this)[lane]; }
  ElementOf<V> operator[](int lane) const { return (*const_cast<Twin*>(this))[lane]; }

  V low;
  V high;
};

template <class V>
inline constexpr bool is_twin = false;
template <class V>
inline constexpr bool is_twin<Twin<V>> = true;

namespace detail {

template <class Element, int Width>
auto simd_of() {
  if constexpr (Width * sizeof(Element) > native_bytes) {
    return Twin<decltype(simd_of<Element, Width / 2>())>{};
  } else {
    return typename VectorOf<Element, Width>::Type{};
  }
}

/// A number stands for itself in every lane.
template <class Like, class X>
[[gnu::always_inline]] inline Like as_twin(const X& x) {
  if constexpr (is_twin<X>) {
    return x;
  } else {
    using Half = decltype(Like::low);
    const Half half = static_cast<ElementOf<Like>>(x) - Half{};
    return {half, half};
  }
}

template <class X, class Y>
using TwinOf = std::conditional_t<is_twin<X>, X, Y>;

template <class X, class Y>
concept TwinOperands = (is_twin<X> && (is_twin<Y> || std::is_arithmetic_v<Y>)) ||
                       (is_twin<Y> && std::is_arithmetic_v<X>);

}  // namespace detail

/// The compiler's vector of that width, or twins of those if the machine's are narrower.
template <class Element, int Width>
using SimdOf = decltype(detail::simd_of<Element, Width>());
/// What comparing two V gives: -1 in the lanes where it holds, and 0 in the others.
template <class V>
using MaskOf = SimdOf<Bits<ElementOf<V>>, width_of<V>>;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HYPERFOLD_BY_HALVES(op, Result)                       \
  template <class X, class Y, class T = detail::TwinOf<X, Y>> \
    requires detail::TwinOperands<X, Y>                       \
  [[gnu::always_inline]] inline auto operator op(X x, Y y) {  \
    const T a = detail::as_twin<T>(x);                        \
    const T b = detail::as_twin<T>(y);                        \
    return Result{a.low op b.low, a.high op b.high};          \
  }
#define HYPERFOLD_ARITHMETIC(op)                                       \
  HYPERFOLD_BY_HALVES(op, T)                                           \
  template <class V, class Y>                                          \
  [[gnu::always_inline]] inline void operator op##=(Twin<V>& x, Y y) { \
    x = x op y;                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
HYPERFOLD_ARITHMETIC(+)
HYPERFOLD_ARITHMETIC(-)
HYPERFOLD_ARITHMETIC(*)
HYPERFOLD_ARITHMETIC(/)
HYPERFOLD_ARITHMETIC(&)
HYPERFOLD_ARITHMETIC(|)
HYPERFOLD_ARITHMETIC(^)
HYPERFOLD_ARITHMETIC(>>)
HYPERFOLD_BY_HALVES(<, MaskOf<T>)
HYPERFOLD_BY_HALVES(<=, MaskOf<T>)
HYPERFOLD_BY_HALVES(>, MaskOf<T>)
HYPERFOLD_BY_HALVES(>=, MaskOf<T>)
HYPERFOLD_BY_HALVES(==, MaskOf<T>)
HYPERFOLD_BY_HALVES(!=, MaskOf<T>)
#undef HYPERFOLD_ARITHMETIC
#undef HYPERFOLD_BY_HALVES

template <class V>
[[gnu::always_inline]] inline Twin<V> operator-(const Twin<V>& x) {
  return {-x.low, -x.high};
}

template <class V>
[[gnu::always_inline]] inline Twin<V> operator~(const Twin<V>& x) {
  return {~x.low, ~x.high};
}

}  // namespace hyperfold::lanes
