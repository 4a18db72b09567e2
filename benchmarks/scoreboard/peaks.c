// The ceilings that the scoreboard measures itself against. Each call keeps one core busy.
#include <stddef.h>

// Twelve independent sums cover the latency of two multiply-add units, and fit 16 registers.
#define MULTIPLY_ADDS(bytes)                                                   \
  do {                                                                         \
    typedef double Vector __attribute__((vector_size(bytes)));                 \
    volatile double seed = 0.5;                                                \
    const Vector factor = (Vector){0} + seed;                                  \
    Vector sums[12];                                                           \
    for (int i = 0; i < 12; ++i) {                                             \
      sums[i] = factor + seed * i;                                             \
    }                                                                          \
    for (long step = 0; step < steps; ++step) {                                \
      _Pragma("GCC unroll 12") for (int i = 0; i < 12; ++i) {                  \
        sums[i] = sums[i] * factor + factor;                                   \
      }                                                                        \
    }                                                                          \
    for (int i = 0; i < 12; ++i) {                                             \
      for (size_t lane = 0; lane < sizeof(Vector) / sizeof(double); ++lane) {  \
        seed = sums[i][lane];                                                  \
      }                                                                        \
    }                                                                          \
    return 2.0 * 12 * (double)steps * (double)sizeof(Vector) / sizeof(double); \
  } while (0)

static double with_16_bytes(long steps) { MULTIPLY_ADDS(16); }

#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) static double with_avx2(long steps) { MULTIPLY_ADDS(32); }
__attribute__((target("avx512f"))) static double with_avx512(long steps) { MULTIPLY_ADDS(64); }
#endif

/// Returns the number of float64 operations that it did.
double multiply_adds(long steps, int hold_to_avx2) {
#if defined(__x86_64__)
  if (!hold_to_avx2 && __builtin_cpu_supports("avx512f")) {
    return with_avx512(steps);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return with_avx2(steps);
  }
#endif
  return with_16_bytes(steps);
}
