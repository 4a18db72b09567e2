#include "kernels.hpp"

#include "spectra/banded.hpp"
#include "spectra/general.hpp"

namespace simd {
namespace {

template <Index LeastSize>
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
    if (std::max(call.extent(0, 0), call.extent(0, 1)) < LeastSize) {
      needs.rank = -1;
    }
    needs.work = work;
    needs.threads = std::min(call.threads(), useful_threads<T>(work));
    return accepted;
  }
};

}  // namespace

void add_spectra(Registry& registry) {
  using Banded = Solvers<spectra::least_banded_size>;
  common::add_hermitian<Banded>(registry, "fused tridiagonal reduction, divide and conquer",
                                {"3*n^2", "2*n^2"}, HF_ORDER_PARALLEL_TREE);
  common::add_singular<Banded>(registry, "fused bidiagonal reduction, divide and conquer",
                               {"3*m*n + 3*k^2", "3*m*n"}, HF_ORDER_PARALLEL_TREE);
  common::add_general<Solvers<spectra::least_general_size>>(
      registry, "fused Hessenberg reduction, multishift QR with early deflation",
      {"4*n^2", "2*n^2"}, HF_ORDER_PARALLEL_TREE);
}

}  // namespace simd
