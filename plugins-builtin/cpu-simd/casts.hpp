// Changes of dtype along contiguous memory.
#pragma once

#include "vector.hpp"

namespace simd {

/// Converts as many elements as the CPU's float16 instructions can, and returns how many.
template <class From, class To>
Index cast_with_hardware([[maybe_unused]] const From* source, [[maybe_unused]] To* target,
                         [[maybe_unused]] Index size) {
  Index done = 0;
#if defined(__F16C__)
  if constexpr (std::is_same_v<From, Float16> && std::is_same_v<To, float>) {
    for (; done + 8 <= size; done += 8) {
      _mm256_storeu_ps(
          target + done,
          _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done))));
    }
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Float16>) {
    for (; done + 8 <= size; done += 8) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(target + done),
                       _mm256_cvtps_ph(_mm256_loadu_ps(source + done), _MM_FROUND_TO_NEAREST_INT));
    }
  }
#endif
  return done;
}

template <class From, class To>
void cast_run(const From* source, To* target, Index size) {
  if constexpr (is_complex<From>) {
    cast_run(reinterpret_cast<const Real<From>*>(source), reinterpret_cast<Real<To>*>(target),
             2 * size);
    return;
  }
  for (Index i = cast_with_hardware(source, target, size); i < size; ++i) {
    target[i] = cast<To>(source[i]);
  }
}

}  // namespace simd
