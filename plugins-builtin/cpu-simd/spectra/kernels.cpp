#include "kernels.hpp"

#include "common/schur_kernel.hpp"
#include "spectra/banded.hpp"
#include "spectra/general.hpp"

namespace simd {
namespace {

template <Index LeastSize>
struct Solvers {
  static constexpr bool has_plain_loops = false;
  template <class T>
  static constexpr auto hermitian = spectra::solve_hermitian<T>;
  template <class T>
  static constexpr auto general = spectra::solve_general<T>;
  template <class T>
  static constexpr auto singular = spectra::solve_singular<T>;

  template <class T>
  static void reduce(const Call& call, Matrix<T> a, Matrix<T> z) {
    spectra::reduce_packed_to_schur(call, a, z);
  }

  template <class T>
  static void tridiagonalise(const Call& call, Matrix<T> a, const common::Band<double>& band) {
    Scratch scratch(call);
    const Matrix<T> work = spectra::hermitian_workspace<T>(call, scratch, {a});
    spectra::reduce_to_tridiagonal(call, work, band, scratch.array<T>(a.rows));
  }

  template <class T>
  static void bidiagonalise(const Call& call, Matrix<T> a, const common::Band<double>& band) {
    Scratch scratch(call);
    T* tau = scratch.array<T>(2 * a.columns);
    Matrix<T> work = spectra::workspace<T>(scratch, a.rows, a.columns);
    copy_matrix<T>(call, {a}, work);
    if (spectra::takes_qr_first(a)) {
      work = spectra::triangle_of(call, scratch, work, tau);
    }
    spectra::reduce_to_bidiagonal(call, work, band, tau, tau + a.columns);
  }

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
  using General = Solvers<spectra::least_general_size>;
  constexpr const char* multishift =
      "fused Hessenberg reduction, multishift QR with early deflation";
  common::add_general<General>(registry, multishift, {"4*n^2", "2*n^2"}, HF_ORDER_PARALLEL_TREE);
  common::add_schur<General>(registry, multishift, HF_ORDER_PARALLEL_TREE);
}

}  // namespace simd
