// The eigenvalue and SVD kernels. `Solvers` work on the caller's own matrices. A `Backend` does
// less: it gets finite, well-scaled, packed column-major matrices with no empty side, which it may
// destroy. A null `data` means that vectors are not wanted.
//
//   eigh(call, a, Real<T>* ascending_values, vectors), from the lower triangle
//   eig(call, a, Complex<T>* values, Matrix<Complex<T>> vectors, bool may_balance), with vectors
//       of any length; it returns whether balancing scaled the matrix
//   svd(call, a, Real<T>* descending_values, u, vh), where a is square or tall
#pragma once

#include "common/norms.hpp"
#include "common/qr.hpp"

namespace common {

[[noreturn]] inline void fail_to_converge() {
  throw Failure(HF_NUMERICAL_FAILURE, "the iteration did not converge");
}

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

/// Gives a vector unit length, and turns it so that its largest component is real and positive.
template <class Z>
void normalise_eigenvector(Vector<Z> x) {
  const Real<Z> length = vector_norm<Z>(x);
  Index largest = 0;
  for (Index i = 0; i < x.size; ++i) {
    x[i] /= length;
    largest = abs2(x[i]) > abs2(x[largest]) ? i : largest;
  }
  const Real<Z> size = std::abs(x[largest]);
  const Z phase = conjugate(x[largest]) / size;
  for (Index i = 0; i < x.size; ++i) {
    x[i] = i == largest ? Z(size) : multiply(x[i], phase);
  }
}

/// Whether ‖A v − λ v‖₁ is a small multiple of n ε ‖A‖₁ ‖v‖₁ for every eigenpair.
template <class T>
bool residuals_are_small(const Call& call, Matrix<T> a, const Complex<T>* values,
                         Matrix<Complex<T>> vectors) {
  using Z = Complex<T>;
  const Index n = a.rows;
  Real<T> norm = 0;
  for (Index j = 0; j < n; ++j) {
    norm = std::max(norm, vector_norm<T>(a.column(j), 1));
  }
  const Real<T> limit = 8 * static_cast<Real<T>>(n) * epsilon<T> * norm;
  Scratch scratch(call);
  Z* residual = scratch.array<Z>(n);
  for (Index k = 0; k < n; ++k) {
    call.check_cancelled();
    const Vector<Z> v = vectors.column(k);
    std::transform(v.data, v.data + n, residual,
                   [&](Z part) { return -multiply(values[k], part); });
    for (Index j = 0; j < n; ++j) {
      const T* column = &a(0, j);
      const Z weight = v[j];
      for (Index i = 0; i < n; ++i) {
        if constexpr (is_complex<T>) {
          residual[i] += multiply(column[i], weight);
        } else {
          residual[i] += column[i] * weight;
        }
      }
    }
    if (!(vector_norm<Z>({residual, n}, 1) <= limit * vector_norm<Z>(v, 1))) {
      return false;
    }
  }
  return true;
}

template <class Backend, class T>
void general_spectrum(const Call& call, Matrix<const T> a, Vector<Complex<T>> values,
                      const Matrix<Complex<T>>* vectors) {
  Scratch scratch(call);
  const WorkingCopy<T> work(scratch, a, Shape::General);
  work.require_finite();
  if (a.rows == 0) {
    return;
  }
  auto* found = scratch.array<Complex<T>>(a.rows);
  const Matrix<Complex<T>> columns = stand_in(scratch, vectors);
  const auto solve = [&](Matrix<T> matrix, bool may_balance) {
    const bool scaled = Backend::eig(call, matrix, found, columns, may_balance);
    for (Index j = 0; j < columns.columns; ++j) {
      normalise_eigenvector(columns.column(j));
    }
    return scaled;
  };
  if (solve(work.matrix, true) && vectors != nullptr) {
    // Undoing the balance can magnify the errors in an eigenvector's small components.
    const WorkingCopy<T> original(scratch, a, Shape::General);
    if (!residuals_are_small(call, original.matrix, found, columns)) {
      solve(original.matrix, false);
    }
  }
  work.restore(found, values);
  if (vectors != nullptr) {
    copy_tiled(columns, *vectors);
  }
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

/// Makes `Solvers`, for the kernels below, of a `Backend`.
template <class Backend>
struct OnWorkingCopies : Backend {
  template <class T>
  static constexpr auto hermitian = hermitian_spectrum<Backend, T>;
  template <class T>
  static constexpr auto general = general_spectrum<Backend, T>;
  template <class T>
  static constexpr auto singular = singular_values<Backend, T>;
};

template <class Solvers, class T>
struct Eigh : Decomposition<Solvers, T, 4> {
  static void run(const Call& call, Matrix<const T> a, Vector<Real<T>> values, Matrix<T> vectors) {
    Solvers::template hermitian<T>(call, a, values, &vectors);
  }
};

template <class Solvers, class T>
struct Eigvalsh : Decomposition<Solvers, T, 1> {
  static void run(const Call& call, Matrix<const T> a, Vector<Real<T>> values) {
    Solvers::template hermitian<T>(call, a, values, nullptr);
  }
};

template <class Solvers, class T>
struct Eig : Decomposition<Solvers, T, 13> {
  static void run(const Call& call, Matrix<const T> a, Eigen<Complex<T>> out) {
    Solvers::template general<T>(call, a, out.values, &out.vectors);
  }
};

template <class Solvers, class T>
struct Eigvals : Decomposition<Solvers, T, 5> {
  static void run(const Call& call, Matrix<const T> a, Vector<Complex<T>> values) {
    Solvers::template general<T>(call, a, values, nullptr);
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
    Solvers::template singular<T>(call, a, values, &u, &vh);
  }
};

template <class Solvers, class T>
struct Svdvals : Decomposition<Solvers, T, 2> {
  static void run(const Call& call, Matrix<const T> a, Vector<Real<T>> values) {
    Solvers::template singular<T>(call, a.rows < a.columns ? a.transposed() : a, values, nullptr,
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
               "Balances the matrix, and starts again without that if a residual is too large.");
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
