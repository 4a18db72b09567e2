#include "reference.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

namespace {

// Fortran takes everything by address, so one signature serves all four types. The lengths of the
// letters come last.
using Int = const int&;
using Letter = const char&;
using In = const void*;
using Out = void*;
using Length = size_t;

using Gemm = void(Letter, Letter, Int, Int, Int, In, In, Int, In, Int, In, Out, Int, Length,
                  Length);
using Trsm = void(Letter, Letter, Letter, Letter, Int, Int, In, In, Int, Out, Int, Length, Length,
                  Length, Length);
using Getrf = void(Int, Int, Out, Int, Out, int&);
using Getrs = void(Letter, Int, Int, In, Int, In, Out, Int, int&, Length);
using Potrf = void(Letter, Int, Out, Int, int&, Length);
using Geqrf = void(Int, Int, Out, Int, Out, Out, Int, int&);
using Ungqr = void(Int, Int, Int, Out, Int, In, Out, Int, int&);
using Syev = void(Letter, Letter, Int, Out, Int, Out, Out, Int, int&, Length, Length);
using Heev = void(Letter, Letter, Int, Out, Int, Out, Out, Int, Out, int&, Length, Length);
using RealGeev = void(Letter, Letter, Int, Out, Int, Out, Out, Out, Int, Out, Int, Out, Int, int&,
                      Length, Length);
using ComplexGeev = void(Letter, Letter, Int, Out, Int, Out, Out, Int, Out, Int, Out, Int, Out,
                         int&, Length, Length);
using RealGesvd = void(Letter, Letter, Int, Int, Out, Int, Out, Out, Int, Out, Int, Out, Int, int&,
                       Length, Length);
using ComplexGesvd = void(Letter, Letter, Int, Int, Out, Int, Out, Out, Int, Out, Int, Out, Int,
                          Out, int&, Length, Length);

}  // namespace

extern "C" {
Gemm sgemm_, dgemm_, cgemm_, zgemm_;
Trsm strsm_, dtrsm_, ctrsm_, ztrsm_;
Getrf sgetrf_, dgetrf_, cgetrf_, zgetrf_;
Getrs sgetrs_, dgetrs_, cgetrs_, zgetrs_;
Potrf spotrf_, dpotrf_, cpotrf_, zpotrf_;
Geqrf sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;
Ungqr sorgqr_, dorgqr_, cungqr_, zungqr_;
Syev ssyev_, dsyev_;
Heev cheev_, zheev_;
RealGeev sgeev_, dgeev_;
ComplexGeev cgeev_, zgeev_;
RealGesvd sgesvd_, dgesvd_;
ComplexGesvd cgesvd_, zgesvd_;

// In place of the one that prints and exits.
void xerbla_(const char* routine, const int* argument, size_t length) {
  stand_in::complain("the reference %.*s rejected its argument %d", static_cast<int>(length),
                     routine, *argument);
}
}

namespace stand_in::reference {
namespace {

template <class Routine>
Routine* pick(const Matrix& matrix, Routine* single_precision, Routine* double_precision) {
  return real_type(matrix.type) == CUDA_R_64F ? double_precision : single_precision;
}

template <class Routine>
Routine* pick(const Matrix& matrix, Routine* s, Routine* d, Routine* c, Routine* z) {
  return is_complex(matrix.type) ? pick(matrix, c, z) : pick(matrix, s, d);
}

int narrow(int64_t size) {
  require(size <= INT_MAX, "a size is too large for the reference routines");
  return static_cast<int>(size);
}

// A matrix as Fortran takes it.
struct Array {
  explicit Array(const Matrix& matrix)
      : data(const_cast<void*>(matrix.data)),
        rows(narrow(matrix.rows)),
        columns(narrow(matrix.columns)),
        leading(columns > 1 && rows > 0 ? narrow(matrix.leading) : std::max(1, rows)) {}

  void* data;
  int rows;
  int columns;
  int leading;
};

// Above the minimum of every routine here, in the widest type.
struct Workspace {
  explicit Workspace(const Array& a)
      : length(narrow(8 * (int64_t{a.rows} + a.columns + 1))), storage(3 * size_t(length)) {}

  void* scalars() { return storage.data(); }
  void* reals() { return storage.data() + 2 * size_t(length); }

  int length;
  std::vector<double> storage;
};

bool is_half(const Matrix& matrix) { return size_of(matrix.type) == 2; }

float widen(cudaDataType type, uint16_t bits) {
  return type == CUDA_R_16F ? static_cast<float>(std::bit_cast<_Float16>(bits))
                            : std::bit_cast<float>(uint32_t{bits} << 16);
}

// To nearest, with ties to even.
uint16_t round_to(cudaDataType type, float value) {
  if (type == CUDA_R_16F) {
    return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  }
  const auto bits = std::bit_cast<uint32_t>(value);
  return __builtin_isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// The matrix itself, or for halves a copy in single precision.
Matrix widened(const Matrix& matrix, std::vector<float>& storage) {
  if (!is_half(matrix)) {
    return matrix;
  }
  storage.resize(matrix.rows * matrix.columns);
  for (int64_t j = 0; j < matrix.columns && !matrix.empty(); ++j) {
    const auto* halves = reinterpret_cast<const uint16_t*>(matrix.at(0, j));
    for (int64_t i = 0; i < matrix.rows; ++i) {
      storage[j * matrix.rows + i] = widen(matrix.type, halves[i]);
    }
  }
  const int64_t leading = std::max<int64_t>(1, matrix.rows);
  return {matrix.name, CUDA_R_32F, storage.data(), matrix.rows, matrix.columns, leading};
}

}  // namespace

void gemm(char operation_a, char operation_b, const void* alpha, const Matrix& a, const Matrix& b,
          const void* beta, const Matrix& c) {
  std::vector<float> storage[3];
  const Array left(widened(a, storage[0]));
  const Array right(widened(b, storage[1]));
  const Array product(widened(c, storage[2]));
  pick(c, sgemm_, dgemm_, cgemm_, zgemm_)(operation_a, operation_b, product.rows, product.columns,
                                          operation_a == 'N' ? left.columns : left.rows, alpha,
                                          left.data, left.leading, right.data, right.leading, beta,
                                          product.data, product.leading, 1, 1);
  for (int64_t j = 0; is_half(c) && j < c.columns; ++j) {
    auto* halves = reinterpret_cast<uint16_t*>(c.at(0, j));
    for (int64_t i = 0; i < c.rows; ++i) {
      halves[i] = round_to(c.type, storage[2][j * c.rows + i]);
    }
  }
}

void trsm(char side, char triangle, char operation, char diagonal, const void* alpha,
          const Matrix& a, const Matrix& b) {
  const Array factor(a);
  const Array x(b);
  pick(a, strsm_, dtrsm_, ctrsm_, ztrsm_)(side, triangle, operation, diagonal, x.rows, x.columns,
                                          alpha, factor.data, factor.leading, x.data, x.leading, 1,
                                          1, 1, 1);
}

int getrf(const Matrix& a, const Matrix& pivots) {
  const Array x(a);
  std::vector<int> swaps(pivots.rows);
  int info = 0;
  pick(a, sgetrf_, dgetrf_, cgetrf_, zgetrf_)(x.rows, x.columns, x.data, x.leading, swaps.data(),
                                              info);
  void* target = const_cast<void*>(pivots.data);
  if (pivots.type == CUDA_R_64I) {
    std::copy(swaps.begin(), swaps.end(), static_cast<int64_t*>(target));
  } else {
    std::copy(swaps.begin(), swaps.end(), static_cast<int*>(target));
  }
  return info;
}

void getrs(char operation, const Matrix& a, const Matrix& pivots, const Matrix& b) {
  if (b.empty()) {
    return;
  }
  const Array factors(a);
  const Array x(b);
  std::vector<int> swaps(x.rows);
  for (int row = 0; row < x.rows; ++row) {
    const int64_t pivot = pivots.type == CUDA_R_64I ? static_cast<const int64_t*>(pivots.data)[row]
                                                    : static_cast<const int*>(pivots.data)[row];
    require(pivot >= 1 && pivot <= x.rows, "a pivot is not between 1 and n");
    swaps[row] = static_cast<int>(pivot);
  }
  int info = 0;
  pick(a, sgetrs_, dgetrs_, cgetrs_, zgetrs_)(operation, x.rows, x.columns, factors.data,
                                              factors.leading, swaps.data(), x.data, x.leading,
                                              info, 1);
}

int potrf(char triangle, const Matrix& a) {
  const Array x(a);
  int info = 0;
  pick(a, spotrf_, dpotrf_, cpotrf_, zpotrf_)(triangle, x.rows, x.data, x.leading, info, 1);
  return info;
}

void geqrf(const Matrix& a, const Matrix& tau) {
  const Array x(a);
  Workspace work(x);
  int info = 0;
  pick(a, sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_)(x.rows, x.columns, x.data, x.leading, Array(tau).data,
                                              work.scalars(), work.length, info);
}

void ungqr(const Matrix& a, const Matrix& tau) {
  const Array x(a);
  Workspace work(x);
  int info = 0;
  pick(a, sorgqr_, dorgqr_, cungqr_, zungqr_)(x.rows, x.columns, narrow(tau.rows), x.data,
                                              x.leading, tau.data, work.scalars(), work.length,
                                              info);
}

int heev(char job, char triangle, const Matrix& a, const Matrix& values) {
  const Array x(a);
  const Array w(values);
  Workspace work(x);
  int info = 0;
  if (is_complex(a.type)) {
    pick(a, cheev_, zheev_)(job, triangle, x.rows, x.data, x.leading, w.data, work.scalars(),
                            work.length, work.reals(), info, 1, 1);
  } else {
    pick(a, ssyev_, dsyev_)(job, triangle, x.rows, x.data, x.leading, w.data, work.scalars(),
                            work.length, info, 1, 1);
  }
  return info;
}

int geev(char job, const Matrix& a, const Matrix& values, const Matrix& vectors) {
  const Array x(a);
  const Array v(vectors);
  Workspace work(x);
  int info = 0;
  if (is_complex(a.type)) {
    pick(a, cgeev_, zgeev_)('N', job, x.rows, x.data, x.leading, Array(values).data, nullptr, 1,
                            v.data, v.leading, work.scalars(), work.length, work.reals(), info, 1,
                            1);
    return info;
  }
  const bool interleaved = is_complex(values.type);
  const Matrix parts{"W", a.type, interleaved ? work.reals() : values.data, a.rows, 2, a.rows};
  pick(a, sgeev_, dgeev_)('N', job, x.rows, x.data, x.leading, parts.at(0, 0), parts.at(0, 1),
                          nullptr, 1, v.data, v.leading, work.scalars(), work.length, info, 1, 1);
  const size_t size = size_of(a.type);
  for (int i = 0; interleaved && i < x.rows; ++i) {
    std::memcpy(values.at(i, 0), parts.at(i, 0), size);
    std::memcpy(values.at(i, 0) + size, parts.at(i, 1), size);
  }
  return info;
}

int gesvd(char job_u, char job_vh, const Matrix& a, const Matrix& values, const Matrix& u,
          const Matrix& vh) {
  const Array x(a);
  const Array s(values);
  const Array left(u);
  const Array right(vh);
  Workspace work(x);
  int info = 0;
  if (is_complex(a.type)) {
    pick(a, cgesvd_, zgesvd_)(job_u, job_vh, x.rows, x.columns, x.data, x.leading, s.data,
                              left.data, left.leading, right.data, right.leading, work.scalars(),
                              work.length, work.reals(), info, 1, 1);
  } else {
    pick(a, sgesvd_, dgesvd_)(job_u, job_vh, x.rows, x.columns, x.data, x.leading, s.data,
                              left.data, left.leading, right.data, right.leading, work.scalars(),
                              work.length, info, 1, 1);
  }
  return info;
}

void adjoin(const Matrix& a) {
  static_assert(std::endian::native == std::endian::little, "an element ends with its last sign");
  const size_t size = size_of(a.type);
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) {
      if (is_complex(a.type)) {
        a.at(i, j)[size - 1] ^= '\x80';
      }
      if (i < j) {
        std::swap_ranges(a.at(i, j), a.at(i, j) + size, a.at(j, i));
      }
    }
  }
}

}  // namespace stand_in::reference
