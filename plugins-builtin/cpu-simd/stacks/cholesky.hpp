// Cholesky factors in lanes.
#pragma once

#include "common/cholesky.hpp"
#include "stacks/route.hpp"

namespace simd::stacks {

/// Overwrites `l` with its factor, reading the lower triangle.
template <class T, class Size>
[[gnu::noinline]] void factor_lanes(Across<T>* l, Size n, Lookahead input, Lookahead output) {
  constexpr bool any_size = std::is_same_v<Size, Index>;
  for (Index j = 0; j < n; ++j) {
    if constexpr (any_size) {
      input.request_share();
      output.request_share();
    }
    Vec<T> pivot = l[j * n + j].re;
    for (Index k = 0; k < j; ++k) {
      pivot -= squared_size(l[j * n + k]);
    }
    if (any_lane(~((pivot > 0) & (pivot <= huge<T>)))) {
      common::fail_indefinite(j);
    }
    const Vec<T> root = square_root(pivot);
    in_blocks<any_size ? column_block : 1>(
        j + 1, n, [&]<int Height>(Index i) __attribute__((always_inline)) {
          Across<T> sums[Height];
          unroll<Height>([&](int r) { sums[r] = l[(i + r) * n + j]; });
          for (Index k = 0; k < j; ++k) {
            const Across<T> factor = conjugated(in_registers(l[j * n + k]));
            unroll<Height>(
                [&](int r) { sums[r] = minus_product(sums[r], factor, l[(i + r) * n + k]); });
          }
          unroll<Height>([&](int r) {
            l[(i + r) * n + j] = by_parts([root](Vec<T> part) { return part / root; }, sums[r]);
            l[j * n + i + r] = zeros<T>();
          });
        });
    l[j * n + j] = of_real<T>(root);
  }
}

template <class T>
struct Cholesky {
  static constexpr int rank = stack_rank;

  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    // If A = Uᴴ U then Aᵀ = Uᵀ (Uᵀ)ᴴ, so the upper factor is the transposed problem's lower one.
    const hf_view a = call.flag(0) ? View{call.view(0)}.transposed() : call.view(0);
    const hf_view out = call.flag(0) ? View{call.view(1)}.transposed() : call.view(1);
    const Index n = a.extents[0];
    Scratch scratch(call);
    auto* const l = scratch.array<Across<T>>(n * n);
    const Route<T> matrices(a, l);
    const Route<T> factors(out, l);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      with_size(n, [&](auto size) {
        factor_lanes(l, size, matrices.lookahead(group), factors.lookahead(group));
      });
      factors.scatter(group);
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_stack<T>(call, needs, 1);
  }
};

inline void add_cholesky(Registry& registry) {
  registry.add_kernels<Cholesky>(Numbers{}, "hyperfold.cholesky",
                                 stacked("Cholesky in lanes", "n^3/6 + n^2", HF_BACKWARD_STABLE));
}

}  // namespace simd::stacks
