#include "backend.hpp"
#include "common/eigenpairs.hpp"
#include "common/pivoted_qr.hpp"
#include "common/schur_kernel.hpp"
#include "common/spectra.hpp"
#include "spectra/hermitian.hpp"
#include "spectra/singular.hpp"

namespace scalar {
namespace {

struct Decompositions : Backend {
  static constexpr bool has_plain_loops = true;

  template <class T>
  static void factor_qr(const Call& call, Matrix<T> a, T* tau) {
    common::reflect_to_triangle(call, a, tau);
  }

  template <class T>
  static void form_q(const Call& call, Matrix<T> q, const T* tau, Index count) {
    Scratch scratch(call);
    accumulate<T>(call, scratch.copy_of(q.column_range(0, count).transposed()).transposed(), tau,
                  count, 0, q);
  }

  template <class T>
  static Real<T> reflect(const common::Reflector<T>& h, T* column) {
    h.apply_left({column, h.v.size, 1, 1, 1});
    return common::pairwise_sum<Real<T>>(1, h.v.size - 1, [&](Index i) { return abs2(column[i]); });
  }

  template <class T>
  static void reduce(const Call& call, Matrix<T> a, Matrix<T> z) {
    common::Schur<T>(a, z).compute(call);
  }

  template <class T>
  static void eigh(const Call& call, Matrix<T> a, Real<T>* values, Matrix<T> vectors) {
    solve_hermitian(call, a, values, vectors);
  }

  template <class T>
  static bool eig(const Call& call, Matrix<T> a, Complex<T>* values, Matrix<Complex<T>> vectors) {
    return common::find_eigenpairs(call, a, values, vectors);
  }

  template <class T>
  static void svd(const Call& call, Matrix<T> a, Real<T>* values, Matrix<T> u, Matrix<T> vh) {
    solve_singular(call, a, values, u, vh);
  }

  template <class T>
  static void tridiagonalise(const Call& call, Matrix<T> a, const common::Band<double>& band) {
    Scratch scratch(call);
    reduce_to_tridiagonal(call, a, band, scratch.array<T>(a.rows));
  }

  template <class T>
  static void bidiagonalise(const Call& call, Matrix<T> a, const common::Band<double>& band) {
    Scratch scratch(call);
    T* tau = scratch.array<T>(2 * a.columns);
    reduce_to_bidiagonal(call, a, band, tau, tau + a.columns);
  }
};

}  // namespace

void add_decompositions(Registry& registry) {
  common::add_qr<Decompositions>(registry, "Householder QR", HF_ORDER_SEQUENTIAL);
  common::add_pivoted_qr<Decompositions>(registry, HF_ORDER_SEQUENTIAL);
  common::add_schur<Decompositions>(registry, "Francis QR", HF_ORDER_SEQUENTIAL);
  common::add_spectra<Decompositions>(registry, {"tridiagonal QR", "Francis QR", "bidiagonal QR"},
                                      HF_ORDER_SEQUENTIAL);
}

}  // namespace scalar
