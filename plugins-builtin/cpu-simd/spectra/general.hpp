// Eigenvalues and eigenvectors of any square matrix.
#pragma once

#include "common/balance.hpp"
#include "spectra/balance.hpp"
#include "spectra/eigenvectors.hpp"
#include "spectra/schur.hpp"

namespace simd::spectra {

template <class T>
void read_eigenvalues(Matrix<T> t, Complex<T>* values) {
  for (Index k = 0; k < t.rows; ++k) {
    values[k] = t(k, k);
    if constexpr (!is_complex<T>) {
      if (block_size_from(t, k) == 2) {
        const Quadratic<T> quadratic(t, k);
        // Never zero, since that is how a pair is told from a real eigenvalue.
        const T imaginary =
            std::max(quadratic.scale * std::sqrt(std::abs(quadratic.discriminant)), tiny<T>);
        values[k] = {(t(k, k) + t(k + 1, k + 1)) / 2, imaginary};
        values[k + 1] = conjugate(values[k]);
        ++k;
      }
    }
  }
}

/// Eigenvalues, and their vectors as find_eigenvectors packs them.
template <class T>
struct Eigenpairs {
  using Z = Complex<T>;

  /// The eigenvalues of the matrix times 2^shift.
  Z* values;
  int shift;
  Matrix<T> packed;

  /// Element (i, k) of a matrix that is packed like the vectors.
  Z unpack(Matrix<T> m, Index i, Index k) const {
    if constexpr (is_complex<T>) {
      return m(i, k);
    } else {
      const T side = values[k].imag();
      return side == 0 ? Z(m(i, k)) : side > 0 ? Z(m(i, k), m(i, k + 1)) : Z(m(i, k - 1), -m(i, k));
    }
  }

  /// Destroys the workspace `a`.
  void find(const Call& call, Matrix<T> a) {
    shift = rescale(a, Shape::General);
    Scratch scratch(call);
    const Matrix<T> z = workspace<T>(scratch, packed.rows, packed.rows);
    reduce_to_schur(call, a, z);
    read_eigenvalues(a, values);
    if (packed.rows > 0) {
      find_eigenvectors(call, a, z, values, packed);
    }
  }

  /// Whether ‖A v − λ v‖₁ is a small multiple of n ε ‖A‖₁ ‖v‖₁ for every pair.
  bool have_small_residuals(const Call& call, Matrix<T> a) const {
    const Index n = a.rows;
    Scratch scratch(call);
    const Matrix<T> image = padded_matrix<T>(scratch, n, n);
    gemm(call, Update::Assign, {a}, {packed}, image);
    Z* unshifted = scratch.array<Z>(n);
    restore(values, shift, Vector<Z>{unshifted, n});
    auto* sums = scratch.array<std::array<Real<T>, 2>>(n);
    std::fill_n(sums, n, std::array<Real<T>, 2>{});
    Real<T> norm = 0;
    for (Index i = 0; i < n; ++i) {
      Real<T> column = 0;
      for (Index k = 0; k < n; ++k) {
        const Z element = unpack(packed, i, k);
        sums[k][0] += abs1(unpack(image, i, k) - multiply(unshifted[k], element));
        sums[k][1] += abs1(element);
        column += abs1(a(k, i));
      }
      norm = std::max(norm, column);
    }
    const Real<T> limit = 8 * static_cast<Real<T>>(n) * epsilon<T> * norm;
    return std::all_of(sums, sums + n, [&](const auto& sum) { return sum[0] <= limit * sum[1]; });
  }

  /// Gives each vector unit length and a largest component that is real and positive. Packed row i
  /// goes to row `order[i]`.
  void write_vectors(const Call& call, const Index* order, Matrix<Z> out) const {
    constexpr Index width = 32;
    const Index n = packed.rows;
    for_each_share(n < 4 * width ? call.serial() : call, n, width, [&](Index first) {
      const Index count = std::min(width, n - first);
      // In double, since a balanced matrix's scales could take a square out of a float's range.
      double squares[width]{};
      double largest[width]{};
      Index peak[width]{};
      for (Index i = 0; i < n; ++i) {
        for (Index c = 0; c < count; ++c) {
          const double size = abs2(Complex128(unpack(packed, i, first + c)));
          squares[c] += size;
          peak[c] = size > largest[c] ? i : peak[c];
          largest[c] = std::max(largest[c], size);
        }
      }
      Z factors[width];
      for (Index c = 0; c < count; ++c) {
        const Complex128 top = unpack(packed, peak[c], first + c);
        factors[c] = Z(conjugate(top) / std::sqrt(largest[c]) / std::sqrt(squares[c]));
      }
      for (Index i = 0; i < n; ++i) {
        for (Index c = 0; c < count; ++c) {
          out(order[i], first + c) = multiply(unpack(packed, i, first + c), factors[c]);
        }
      }
      for (Index c = 0; c < count; ++c) {
        out(order[peak[c]], first + c) = static_cast<Real<T>>(std::sqrt(largest[c] / squares[c]));
      }
    });
  }
};

/// See common/schur_kernel.hpp.
template <class T>
void reduce_packed_to_schur(const Call& call, Matrix<T> a, Matrix<T> z) {
  Scratch scratch(call);
  const Matrix<T> work = workspace<T>(scratch, a.rows, a.rows);
  const Matrix<T> basis = workspace<T>(scratch, a.rows, a.rows);
  copy_matrix<T>(call, {a}, work);
  const int shift = rescale(work, Shape::General);
  reduce_to_schur(call, work, basis);
  for (Index j = 0; j < a.columns; ++j) {
    restore(&work(0, j), shift, a.column(j));
  }
  copy_matrix<T>(call, {basis}, z);
}

/// Returns whether balancing has spoilt a vector.
template <class T>
bool solve_general(const Call& call, Matrix<const T> a, Vector<Complex<T>> values,
                   const Matrix<Complex<T>>* vectors) {
  using R = Real<T>;
  const Index n = a.rows;
  const Index wanted = vectors != nullptr ? n : 0;
  Scratch scratch(call);
  const Matrix<T> work = workspace<T>(scratch, n, n);
  auto* order = scratch.array<Index>(n);
  // Scale no more than necessary, or small elements that balancing will enlarge could underflow.
  const auto load_matrix = [&] {
    copy_matrix<T>(call, {a}, work);
    const int shift = rescale(work, Shape::General, common::iteration_limit<T>);
    return std::pair(shift, common::isolate_eigenvalues(call, work, order));
  };
  const auto [shift, coupled] = load_matrix();
  const Vector<R> scales = scratch.vector<R>(n);
  const bool even = coupled.size == n && is_balanced(call, work);
  const bool scaled = !even && common::balance(work, coupled, scales);

  Eigenpairs<T> pairs{scratch.array<Complex<T>>(n), 0, padded_matrix<T>(scratch, wanted, wanted)};
  pairs.find(call, work);
  if (scaled && vectors != nullptr) {
    for (Index i = 0; i < n; ++i) {
      for (T& element : std::span(&pairs.packed(i, 0), n)) {
        element *= scales[i];
      }
    }
    load_matrix();
  }
  restore(pairs.values, shift + pairs.shift, values);
  if (vectors != nullptr) {
    pairs.write_vectors(call, order, *vectors);
  }
  return scaled && vectors != nullptr && !pairs.have_small_residuals(call, work);
}

}  // namespace simd::spectra
