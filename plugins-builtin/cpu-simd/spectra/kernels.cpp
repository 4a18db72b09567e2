#include "common/spectra.hpp"
#include "spectra/sizes.hpp"
#include "spectra/solvers.hpp"

namespace simd {
namespace {

struct Solvers {
  template <class T>
  static constexpr auto hermitian = spectra::solve_hermitian<T>;
  template <class T>
  static constexpr auto general = spectra::solve_general<T>;
  template <class T>
  static constexpr auto singular = spectra::solve_singular<T>;

  template <class T>
  static Rejection assess(const Call& call, hf_assessment& needs, double work) {
    if (std::min(call.extent(0, 0), call.extent(0, 1)) == 0) {
      return "the matrix is empty";
    }
    if (std::max(call.extent(0, 0), call.extent(0, 1)) < spectra::least_useful_size) {
      needs.rank = -1;
    }
    needs.work = work;
    needs.threads = std::min(call.threads(), useful_threads<T>(work));
    return accepted;
  }
};

}  // namespace

void add_spectra(Registry& registry) {
  // The kernels for tiny matrices and for stacks get the first choice.
  --registry.rank;
  common::add_spectral_kernels<Solvers>(
      registry,
      {.hermitian = "fused tridiagonal reduction, divide and conquer",
       .general = "fused Hessenberg reduction, multishift QR with early deflation",
       .singular = "fused bidiagonal reduction, divide and conquer"},
      HF_ORDER_PARALLEL_TREE);
  ++registry.rank;
}

}  // namespace simd
