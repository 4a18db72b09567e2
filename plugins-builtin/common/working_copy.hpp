// The checked, rescaled copy that the spectral decompositions work on.
#pragma once

#include <hyperfold/plugin.hpp>

namespace common {

using namespace hyperfold::sdk;

/// Packed and column-major.
template <class T>
Matrix<T> by_columns(Scratch& scratch, Index rows, Index columns) {
  return scratch.matrix<T>(columns, rows).transposed();
}

/// In tiles, so that a change of layout does not miss the cache on every element.
template <class From, class To>
void copy_tiled(Matrix<From> source, Matrix<To> target) {
  constexpr Index tile = 32;
  for (Index i = 0; i < source.rows; i += tile) {
    for (Index j = 0; j < source.columns; j += tile) {
      const Index height = std::min(tile, source.rows - i);
      const Index width = std::min(tile, source.columns - j);
      copy(source.block(i, j, height, width), target.block(i, j, height, width));
    }
  }
}

[[noreturn]] inline void fail_not_finite() {
  throw Failure(HF_NUMERICAL_FAILURE, "a holds NaN or infinity; expected finite values");
}

enum class Problem : std::uint8_t {
  /// Reflections only add elements up, so nearly the whole range is safe.
  Qr,
  /// Iterations multiply up to four elements together.
  General,
  /// The same, but only the lower triangle and the real part of the diagonal count.
  Hermitian,
};

/// The exponent of the power of two that makes a finite matrix safe to work on.
template <class R>
int shift_into_range(R largest, Problem problem) {
  constexpr int range = std::numeric_limits<R>::max_exponent;
  const int limit = problem == Problem::Qr ? range - std::numeric_limits<R>::digits - 8 : range / 5;
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  return std::clamp(exponent, -limit, limit) - exponent;
}

/// A column-major copy, scaled by a power of two if its elements are so large or small that working
/// on them could leave the range.
template <class T>
class WorkingCopy {
 public:
  WorkingCopy(Scratch& scratch, Matrix<const T> source, Problem problem)
      : matrix(by_columns<T>(scratch, source.rows, source.columns)) {
    copy_tiled(source, matrix);
    for (Index j = 0; problem == Problem::Hermitian && j < matrix.columns; ++j) {
      std::fill_n(&matrix(0, j), j, T{});
      matrix(j, j) = std::real(matrix(j, j));
    }
    const std::span elements(matrix.data, matrix.rows * matrix.columns);
    Real<T> largest = 0;
    for (const T& element : elements) {
      finite_ = finite_ && is_finite(element);
      largest = std::max(largest, largest_part(element));
    }
    shift_ = finite_ ? shift_into_range(largest, problem) : 0;
    for (T& element : shift_ != 0 ? elements : std::span<T>()) {
      element = scale_by_power_of_two(element, shift_);
    }
  }

  bool finite() const { return finite_; }

  void require_finite() const {
    if (!finite_) {
      fail_not_finite();
    }
  }

  /// Takes a result that scales with the matrix back to the caller's scale.
  template <class U>
  U restored(U value) const {
    return shift_ == 0 ? value : scale_by_power_of_two(value, -shift_);
  }

  template <class U>
  void restore(const U* values, Vector<U> out) const {
    for (Index i = 0; i < out.size; ++i) {
      out[i] = restored(values[i]);
    }
  }

  Matrix<T> matrix;

 private:
  bool finite_ = true;
  int shift_ = 0;
};

}  // namespace common
