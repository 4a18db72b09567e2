#include "backend.hpp"
#include "spectra/general.hpp"
#include "spectra/hermitian.hpp"
#include "spectra/singular.hpp"

namespace scalar {
namespace {

struct Decompositions : Backend {
  template <class T>
  static void factor_qr(const Call& call, Matrix<T> a, T* tau) {
    for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
      call.check_cancelled();
      const auto reflector = Reflector<T>::annihilating(a.column(k).from(k));
      reflector.adjoint().apply_left(a.from(k, k + 1));
      tau[k] = reflector.tau;
    }
  }

  template <class T>
  static void form_q(const Call& call, Matrix<T> q, const T* tau, Index count) {
    Scratch scratch(call);
    accumulate<T>(call, scratch.copy_of(q.column_range(0, count).transposed()).transposed(), tau,
                  count, 0, q);
  }

  template <class T>
  static void eigh(const Call& call, Matrix<T> a, Real<T>* values, Matrix<T> vectors) {
    solve_hermitian(call, a, values, vectors);
  }

  template <class T>
  static bool eig(const Call& call, Matrix<T> a, Complex<T>* values, Matrix<Complex<T>> vectors,
                  bool may_balance) {
    Scratch scratch(call);
    const Vector<Real<T>> scales = scratch.vector<Real<T>>(a.rows);
    fill(scales, 1);
    const bool scaled = may_balance && balance(a, scales);
    solve_general(call, a, scales, values, vectors);
    return scaled;
  }

  template <class T>
  static void svd(const Call& call, Matrix<T> a, Real<T>* values, Matrix<T> u, Matrix<T> vh) {
    solve_singular(call, a, values, u, vh);
  }
};

}  // namespace

void add_decompositions(Registry& registry) {
  common::add_qr<Decompositions>(registry, "Householder QR", HF_ORDER_SEQUENTIAL);
  common::add_spectra<Decompositions>(registry, {"tridiagonal QR", "Francis QR", "bidiagonal QR"},
                                      HF_ORDER_SEQUENTIAL);
}

}  // namespace scalar
