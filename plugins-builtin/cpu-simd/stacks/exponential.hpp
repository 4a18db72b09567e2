// The exponential's kernel for stacks. It leaves huge and non-finite matrices to the composition.
#pragma once

#include <hyperfold/lanes/exponential.hpp>

#include "stacks/group.hpp"

namespace simd::stacks {

template <class T>
struct Expm : SquareKernel<T, 7> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    const auto a = lane_matrix<T>(scratch, n, n);
    const auto result = lane_matrix<T>(scratch, n, n);
    auto* const workspace = scratch.array<Pack<T>>(5 * n * n);
    const Transfer<T> matrices(call.view(0), a);
    const Transfer<T> results(call.view(1), result);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      const auto failed = lanes::expm(a, result, workspace);
      if (lanes::any_lane(~failed)) {
        results.scatter(group);
      }
      hand_on(call, op<"expm">, group, failed);
    });
  }
};

inline void add_exponential(Registry& registry) {
  registry.add_kernels<Expm>(
      Numbers{}, "hyperfold.expm",
      stacked("Taylor scaling and squaring in lanes", "6*n^3 + 40*n", HF_CONDITIONALLY_STABLE,
              "For stacks: each SIMD lane has a matrix, and its own scaling. A matrix that is huge "
              "or not finite goes to the next best kernel."));
}

}  // namespace simd::stacks
