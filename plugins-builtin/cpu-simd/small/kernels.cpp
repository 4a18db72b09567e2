// Kernels for one small matrix, which keep rows in registers and need no scratch.
#include "kernels.hpp"

#include "common/lu.hpp"
#include "small/cholesky.hpp"
#include "small/elimination.hpp"
#include "small/hermitian.hpp"
#include "small/product.hpp"

namespace simd {

void add_small(Registry& registry) {
  const auto described = [](const char* name, const char* work, std::uint32_t stability,
                            const char* note = nullptr) {
    return Algorithm{
        name,
        work,
        "0",
        stability,
        HF_ORDER_SEQUENTIAL,
        HF_PRECISION_NATIVE,
        note,
        {parameter("largest_size", small::largest_size, "The most rows or columns that it takes."),
         parameter("shortest_stack", small::shortest_stack, "The fewest items that it declines.")}};
  };
  const auto elimination = [&](const char* work) {
    return described("small elimination", work, HF_CONDITIONALLY_STABLE, common::pivoting_note);
  };
  const auto tridiagonal = [&](const char* work) {
    Algorithm algorithm = described("small tridiagonal QR", work, HF_BACKWARD_STABLE);
    algorithm.reduction_order = HF_ORDER_LIBRARY_DEFINED;
    return algorithm;
  };
  registry.add_kernels<small::Matmul>(Numbers{}, "hyperfold.matmul",
                                      described("small product", "m*k*n", HF_CONDITIONALLY_STABLE));
  registry.add_kernels<small::Solve>(Numbers{}, "hyperfold.solve", elimination("n^3/3 + n^2*r"));
  registry.add_kernels<small::Invert>(Numbers{}, "hyperfold.inv", elimination("4*n^3/3"));
  registry.add_kernels<small::Cholesky>(Numbers{}, "hyperfold.cholesky",
                                        described("small Cholesky", "n^3/6", HF_BACKWARD_STABLE));
  registry.add_kernels<small::Eigh>(Numbers{}, "hyperfold.eigh", tridiagonal("4*n^3"));
  registry.add_kernels<small::Eigvalsh>(Numbers{}, "hyperfold.eigvalsh", tridiagonal("n^3"));
}

}  // namespace simd
