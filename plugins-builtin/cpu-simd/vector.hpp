// Compiler vector types at the machine's width. Complex numbers stay interleaved in real vectors.
#pragma once

#include <hyperfold/lanes/simd.hpp>

#include "common/instantiate.hpp"
#include "tuning.hpp"

namespace simd {

using hyperfold::lanes::absolute, hyperfold::lanes::Bits, hyperfold::lanes::ElementOf,
    hyperfold::lanes::fold_lanes, hyperfold::lanes::generate, hyperfold::lanes::multiply_add,
    hyperfold::lanes::rounded, hyperfold::lanes::shuffle, hyperfold::lanes::square_root,
    hyperfold::lanes::unroll, hyperfold::lanes::VectorOf, hyperfold::lanes::width_of;

template <class T>
using Vec = typename VectorOf<Real<T>, vector_length<Real<T>>>::Type;
template <class T>
using IntVec = hyperfold::lanes::MaskOf<Vec<T>>;

template <class R>
[[gnu::always_inline]] inline Vec<R> broadcast(R value) {
  return hyperfold::lanes::filled<Vec<R>>(value);
}

template <class R>
[[gnu::always_inline]] inline Vec<R> alternate(R even, R odd) {
  return shuffle<[](int i) { return i + i % 2 * int{vector_length<R>}; }>(broadcast(even),
                                                                          broadcast(odd));
}

/// As many copies of a real or complex number as fit.
template <class T>
[[gnu::always_inline]] inline Vec<T> repeat(T value) {
  if constexpr (is_complex<T>) {
    return alternate(value.real(), value.imag());
  } else {
    return broadcast(value);
  }
}

/// Exchanges the real and imaginary parts of each number.
template <class V>
[[gnu::always_inline]] inline V swap_parts(V v) {
  return shuffle<[](int i) { return i ^ 1; }>(v, v);
}

/// The sum of the real or complex numbers in a vector.
template <class T>
[[gnu::always_inline]] inline T sum_lanes(Vec<T> v) {
  v = fold_lanes<is_complex<T> ? 2 : 1>(v, [](Vec<T> a, Vec<T> b) { return a + b; });
  if constexpr (is_complex<T>) {
    return {v[0], v[1]};
  } else {
    return v[0];
  }
}

/// Number i of the result combines the numbers of `rows[i]`, pairwise. There are vector_length<T>
/// rows, which are destroyed.
template <class T, int Count = vector_length<T>, class Combine>
[[gnu::always_inline]] inline Vec<T> fold_each(Vec<T>* rows, const Combine& combine) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    constexpr int parts = is_complex<T> ? 2 : 1;
    unroll<Count / 2>([&](int i) {
      const Vec<T> a = rows[2 * i];
      const Vec<T> b = rows[2 * i + 1];
      rows[i] = combine(shuffle<[](int j) { return 2 * j - j % parts; }>(a, b),
                        shuffle<[](int j) { return 2 * j - j % parts + parts; }>(a, b));
    });
    return fold_each<T, Count / 2>(rows, combine);
  }
}

template <class T>
[[gnu::always_inline]] inline Vec<T> load(const T* source) {
  Vec<T> v;
  std::memcpy(&v, source, sizeof v);
  return v;
}

template <class T>
[[gnu::always_inline]] inline void store(T* target, Vec<T> v) {
  std::memcpy(static_cast<void*>(target), &v, sizeof v);
}

/// The vector of the numbers at `address(0)`, `address(1)` and so on.
template <class T, class Address>
[[gnu::always_inline]] inline Vec<T> load_each(const Address& address) {
  constexpr int parts = is_complex<T> ? 2 : 1;
  return generate<Vec<T>>(
      [&](int i) { return reinterpret_cast<const Real<T>*>(address(i / parts))[i % parts]; });
}

/// The first `count` elements of a vector, from none to all. The rest load as zero, and their
/// memory is never touched.
template <class T>
class Part {
 public:
  explicit Part(Index count) {
    const auto words = static_cast<int>(count * Index{sizeof(T)} / 4);
#if defined(__AVX512F__)
    mask_ = static_cast<__mmask16>((1U << words) - 1);
#elif defined(__AVX2__)
    mask_ = _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    words_ = words;
#else
    mask_ = words;
#endif
  }

  [[gnu::always_inline]] Vec<T> load(const T* source) const {
#if defined(__AVX512F__)
    return std::bit_cast<Vec<T>>(_mm512_maskz_loadu_ps(mask_, source));
#elif defined(__AVX2__)
    return std::bit_cast<Vec<T>>(_mm256_maskload_ps(reinterpret_cast<const float*>(source), mask_));
#else
    Vec<T> v{};
    std::memcpy(&v, source, 4 * mask_);
    return v;
#endif
  }

  [[gnu::always_inline]] void store(T* target, Vec<T> v) const {
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(target, mask_, std::bit_cast<Vec<float>>(v));
#elif defined(__AVX2__)
    // In pieces, since a masked store takes AMD's cores some 40 micro-operations.
    if (words_ == 8) {
      simd::store(target, v);
      return;
    }
    auto* bytes = reinterpret_cast<std::byte*>(target);
    __m128 rest = _mm256_castps256_ps128(std::bit_cast<Vec<float>>(v));
    if ((words_ & 4) != 0) {
      std::memcpy(bytes, &rest, 16);
      rest = _mm256_extractf128_ps(std::bit_cast<Vec<float>>(v), 1);
      bytes += 16;
    }
    if (sizeof(T) <= 8 && (words_ & 2) != 0) {
      std::memcpy(bytes, &rest, 8);
      rest = _mm_movehl_ps(rest, rest);
      bytes += 8;
    }
    if (sizeof(T) == 4 && (words_ & 1) != 0) {
      std::memcpy(bytes, &rest, 4);
    }
#else
    std::memcpy(static_cast<void*>(target), &v, 4 * mask_);
#endif
  }

 private:
#if defined(__AVX512F__)
  __mmask16 mask_;
#elif defined(__AVX2__)
  __m256i mask_;
  int words_;
#else
  std::size_t mask_;
#endif
};

/// Part's interface, for a whole vector.
template <class T>
struct Whole {
  [[gnu::always_inline]] static Vec<T> load(const T* source) { return simd::load(source); }
  [[gnu::always_inline]] static void store(T* target, Vec<T> v) { simd::store(target, v); }
};

/// Calls `body(offset, access)` for each vector of `size` elements, with a Whole or a Part.
template <class T, class Body>
[[gnu::always_inline]] inline void for_each_vector(Index size, const Body& body) {
  Index offset = 0;
  for (; offset + vector_length<T> <= size; offset += vector_length<T>) {
    body(offset, Whole<T>{});
  }
  if (offset < size) {
    body(offset, Part<T>(size - offset));
  }
}

/// A real or complex number, ready to multiply vectors.
template <class T>
class Multiplier {
 public:
  Multiplier() = default;
  explicit Multiplier(T value) : real_(broadcast(std::real(value))) {
    if constexpr (is_complex<T>) {
      imag_ = broadcast(value.imag()) * alternate<Real<T>>(-1, 1);
    }
  }

  /// sum + value·v
  [[gnu::always_inline]] Vec<T> add_to(Vec<T> sum, Vec<T> v) const {
    sum = multiply_add(real_, v, sum);
    if constexpr (is_complex<T>) {
      sum = multiply_add(imag_, swap_parts(v), sum);
    }
    return sum;
  }

 private:
  Vec<T> real_;
  Vec<T> imag_;
};

/// A number, ready to divide vectors. It truly divides: a reciprocal could overflow, and would
/// leave a rounding error where a row cancels its duplicate.
template <class T>
class Divisor {
 public:
  explicit Divisor(T value) : value_(value) {
    using R = Real<T>;
    if constexpr (is_complex<T>) {
      const R size = largest_part(value);
      ordinary_ = size > 64 * tiny<T> && size < huge<T> / 64 && is_finite(value);
      // Scale by a power of two to below 1/2, so that no product or sum below overflows.
      const R power =
          4 * std::bit_cast<R>(std::bit_cast<Bits<T>>(size) & std::bit_cast<Bits<T>>(infinity<T>));
      const T scaled = value * (1 / power);
      real_ = broadcast(scaled.real());
      imag_ = alternate(scaled.imag(), -scaled.imag());
      const Vec<T> own = times_conjugate(repeat(value));
      denominator_ = broadcast(own[0]);
    } else {
      denominator_ = broadcast(value);
    }
  }

  [[gnu::always_inline]] Vec<T> divide(Vec<T> v) const {
    if constexpr (is_complex<T>) {
      return ordinary_ ? times_conjugate(v) / denominator_ : divide_singly(v);
    } else {
      return v / denominator_;
    }
  }

 private:
  Vec<T> times_conjugate(Vec<T> v) const {
    return rounded(v * real_) + rounded(swap_parts(v) * imag_);
  }

  [[gnu::noinline]] Vec<T> divide_singly(Vec<T> v) const {
    T numbers[vector_length<T>];
    store(numbers, v);
    for (T& number : numbers) {
      number = hyperfold::sdk::divide(number, value_);
    }
    return load(numbers);
  }

  Vec<T> real_;
  Vec<T> imag_;
  Vec<T> denominator_;
  T value_;
  bool ordinary_ = true;
};

}  // namespace simd
