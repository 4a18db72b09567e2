// The eigenvalue and SVD kernels. `Solvers` work on the caller's own matrices, and need only be
// accurate relative to the largest value: graded/ then sees to the small ones. A `Backend` does
// less: it gets finite, well-scaled, packed column-major matrices with no empty side, which it may
// destroy. A null `data` means that vectors are not wanted.
//
//   eigh(call, a, Real<T>* ascending_values, vectors), from the lower triangle
//   eig(call, a, Complex<T>* values, Matrix<Complex<T>> normalised_vectors), which returns whether
//       balancing may have spoilt the vectors
//   svd(call, a, Real<T>* descending_values, u, vh), where a is square or tall
//   tridiagonalise and bidiagonalise, which are each a graded::Reduction
//   has_plain_loops, a constant
#pragma once

#include "common/eigenvectors.hpp"
#include "common/graded/refine.hpp"
#include "common/qr.hpp"

namespace common {

/// Scratch for a result, or nothing if the result is not wanted.
template <class T>
Matrix<T> stand_in(Scratch& scratch, const Matrix<T>* result) {
  return result == nullptr ? Matrix<T>{} : by_columns<T>(scratch, result->rows, result->columns);
}

template <class Backend, class T>
void hermitian_spectrum(const Call& call, Matrix<const T> a, Vector<Real<T>> values,
                        const Matrix<T>* vectors) {
  // The adjoint has the upper triangle as its lower one.
  const bool upper = call.flag(0);
  Scratch scratch(call);
  const WorkingCopy<T> work(scratch, upper ? a.transposed() : a, Shape::Hermitian);
  work.require_finite();
  if (a.rows == 0) {
    return;
  }
  for (T& element : std::span(work.matrix.data, upper ? a.rows * a.rows : 0)) {
    element = conjugate(element);
  }
  auto* found = scratch.array<Real<T>>(a.rows);
  const Matrix<T> columns = stand_in(scratch, vectors);
  Backend::eigh(call, work.matrix, found, columns);
  work.restore(found, values);
  if (vectors != nullptr) {
    copy_tiled(columns, *vectors);
  }
}

template <class Backend, class T>
bool general_spectrum(const Call& call, Matrix<const T> a, Vector<Complex<T>> values,
                      const Matrix<Complex<T>>* vectors) {
  Scratch scratch(call);
  const WorkingCopy<T> work(scratch, a, Shape::General);
  work.require_finite();
  if (a.rows == 0) {
    return false;
  }
  auto* found = scratch.array<Complex<T>>(a.rows);
  const Matrix<Complex<T>> columns = stand_in(scratch, vectors);
  const bool doubtful = Backend::eig(call, work.matrix, found, columns);
  work.restore(found, values);
  if (vectors != nullptr) {
    copy_tiled(columns, *vectors);
  }
  return doubtful;
}

template <class Backend, class T>
void singular_values(const Call& call, Matrix<const T> a, Vector<Real<T>> values,
                     const Matrix<T>* u, const Matrix<T>* vh) {
  Scratch scratch(call);
  const WorkingCopy<T> work(scratch, a, Shape::General);
  work.require_finite();
  if (values.size == 0) {
    if (u != nullptr) {
      set_identity(*u);
      set_identity(*vh);
    }
    return;
  }
  auto* found = scratch.array<Real<T>>(values.size);
  const Matrix<T> left = stand_in(scratch, u);
  const Matrix<T> right = stand_in(scratch, vh);
  Backend::svd(call, work.matrix, found, left, right);
  work.restore(found, values);
  if (u != nullptr) {
    copy_tiled(left, *u);
    copy_tiled(right, *vh);
  }
}

/// Adapts a `Backend` to the `Solvers` interface that the kernels below use.
template <class Backend>
struct OnWorkingCopies : Backend {
  template <class T>
  static constexpr auto hermitian = hermitian_spectrum<Backend, T>;
  template <class T>
  static constexpr auto general = general_spectrum<Backend, T>;
  template <class T>
  static constexpr auto singular = singular_values<Backend, T>;
};

/// The call's first attribute tells whether to read the upper triangle.
template <class Solvers, class T>
void decompose_hermitian(const Call& call, Matrix<const T> a, Vector<Real<T>> values,
                         const Matrix<T>* vectors) {
  Solvers::template hermitian<T>(call, a, values, vectors);
  graded::refine_hermitian<T>(call, call.flag(0) ? Conjugable<T>{a}.adjoint() : Conjugable<T>{a},
                              values, vectors, Solvers::tridiagonalise);
}

template <class Solvers, class T>
void decompose_general(const Call& call, Matrix<const T> a, Vector<Complex<T>> values,
                       const Matrix<Complex<T>>* vectors) {
  bool doubtful = Solvers::template general<T>(call, a, values, vectors);
  doubtful |= graded::refine_general<T>(call, a, values, vectors,
                                        Solvers::template general<WithParts<T, double>>);
  if (doubtful && vectors != nullptr) {
    mend_eigenvectors<T>(call, a, values, *vectors);
  }
}

/// `a` is square or tall.
template <class Solvers, class T>
void decompose_singular(const Call& call, Matrix<const T> a, Vector<Real<T>> values,
                        const Matrix<T>* u, const Matrix<T>* vh) {
  Solvers::template singular<T>(call, a, values, u, vh);
  // With a plain-loop backend, use Jacobi's method: it is not much slower, and refines vectors.
  const bool plain = Solvers::has_plain_loops && a.columns <= graded::most_jacobi_columns;
  const graded::Reduction<T> reduction = Solvers::bidiagonalise;
  graded::refine_singular<T>(call, {a}, values, u, vh, plain ? nullptr : reduction);
}

template <class Solvers, class T>
struct Eigh : Decomposition<Solvers, T, 4> {
  static void run(const Call& call, Matrix<const T> a, Vector<Real<T>> values, Matrix<T> vectors) {
    decompose_hermitian<Solvers, T>(call, a, values, &vectors);
  }
};

template <class Solvers, class T>
struct Eigvalsh : Decomposition<Solvers, T, 1> {
  static void run(const Call& call, Matrix<const T> a, Vector<Real<T>> values) {
    decompose_hermitian<Solvers, T>(call, a, values, nullptr);
  }
};

template <class Solvers, class T>
struct Eig : Decomposition<Solvers, T, 13> {
  static void run(const Call& call, Matrix<const T> a, EigenSystem<Complex<T>> out) {
    decompose_general<Solvers, T>(call, a, out.values, &out.vectors);
  }
};

template <class Solvers, class T>
struct Eigvals : Decomposition<Solvers, T, 5> {
  static void run(const Call& call, Matrix<const T> a, Vector<Complex<T>> values) {
    decompose_general<Solvers, T>(call, a, values, nullptr);
  }
};

template <class Solvers, class T>
struct Svd : Decomposition<Solvers, T, 7> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> u, Vector<Real<T>> values,
                  Matrix<T> vh) {
    if (a.rows < a.columns) {
      // Transposing A = U S Vᴴ exchanges the two factors.
      a = a.transposed();
      u = std::exchange(vh, u.transposed()).transposed();
    }
    decompose_singular<Solvers, T>(call, a, values, &u, &vh);
  }
};

template <class Solvers, class T>
struct Svdvals : Decomposition<Solvers, T, 2> {
  static void run(const Call& call, Matrix<const T> a, Vector<Real<T>> values) {
    decompose_singular<Solvers, T>(call, a.rows < a.columns ? a.transposed() : a, values, nullptr,
                                   nullptr);
  }
};

/// An algorithm's scratch, as formulas: with vectors, and for values alone.
struct Spaces {
  const char* vectors;
  const char* values;
};

template <class Solvers>
void add_hermitian(Registry& registry, const char* name, Spaces spaces, std::uint32_t order) {
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<Eigh<Solvers, T>>(
        "hyperfold.eigh", {name, "4*n^3", spaces.vectors, HF_BACKWARD_STABLE, order});
    registry.add_kernel<Eigvalsh<Solvers, T>>(
        "hyperfold.eigvalsh", {name, "n^3", spaces.values, HF_BACKWARD_STABLE, order});
  });
}

template <class Solvers>
void add_general(Registry& registry, const char* name, Spaces spaces, std::uint32_t order) {
  const auto describe = [&](const char* work, const char* space, const char* note) {
    return Algorithm{name, work, space, HF_CONDITIONALLY_STABLE, order, HF_PRECISION_NATIVE, note};
  };
  const Algorithm eig =
      describe("13*n^3", spaces.vectors,
               "Balances the matrix, and mends a vector whose residual is then too large.");
  const Algorithm eigvals =
      describe("5*n^3", spaces.values, "Backward stable for the balanced matrix.");
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<Eig<Solvers, T>>("hyperfold.eig", eig);
    registry.add_kernel<Eigvals<Solvers, T>>("hyperfold.eigvals", eigvals);
  });
}

template <class Solvers>
void add_singular(Registry& registry, const char* name, Spaces spaces, std::uint32_t order) {
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<Svd<Solvers, T>>(
        "hyperfold.svd", {name, "7*m*n*k", spaces.vectors, HF_BACKWARD_STABLE, order});
    registry.add_kernel<Svdvals<Solvers, T>>(
        "hyperfold.svdvals", {name, "2*m*n*k", spaces.values, HF_BACKWARD_STABLE, order});
  });
}

struct SpectralNames {
  const char* hermitian;
  const char* general;
  const char* singular;
};

template <class Backend>
void add_spectra(Registry& registry, const SpectralNames& names, std::uint32_t order) {
  using Solvers = OnWorkingCopies<Backend>;
  add_hermitian<Solvers>(registry, names.hermitian, {"4*n^2", "n^2"}, order);
  add_general<Solvers>(registry, names.general, {"7*n^2", "n^2"}, order);
  add_singular<Solvers>(registry, names.singular, {"m*n + m*p + q*n + 5*k^2", "m*n"}, order);
}

}  // namespace common
