// Typed, strided views of memory that someone else owns.
#pragma once

#include <hyperfold/sdk/dtype.hpp>
#include <hyperfold/sdk/numeric.hpp>
#include <utility>

namespace hyperfold::sdk {

template <class T>
struct Vector {
  T* data = nullptr;
  Index size = 0;
  Index stride = 1;

  T& operator[](Index i) const { return data[i * stride]; }
  Vector segment(Index first, Index count) const { return {data + first * stride, count, stride}; }
  Vector from(Index first) const { return segment(first, size - first); }
  operator Vector<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, size, stride};
  }
};

template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;

  T& operator()(Index i, Index j) const { return data[i * row_stride + j * column_stride]; }
  Vector<T> row(Index i) const { return {data + i * row_stride, columns, column_stride}; }
  Vector<T> column(Index j) const { return {data + j * column_stride, rows, row_stride}; }
  Vector<T> diagonal() const { return {data, std::min(rows, columns), row_stride + column_stride}; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  Matrix block(Index i, Index j, Index height, Index width) const {
    return {data + i * row_stride + j * column_stride, height, width, row_stride, column_stride};
  }
  Matrix row_range(Index first, Index count) const { return block(first, 0, count, columns); }
  Matrix column_range(Index first, Index count) const { return block(0, first, rows, count); }
  /// From element (i, j) to the bottom right corner.
  Matrix from(Index i, Index j) const { return block(i, j, rows - i, columns - j); }

  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, row_stride, column_stride};
  }
};

template <class T>
Matrix<T> as_column(Vector<T> x) {
  return {x.data, x.size, 1, x.stride, 1};
}

/// A read-only matrix whose values may be the conjugates of those stored, so that an adjoint costs
/// nothing.
template <class T>
struct Conjugable {
  Matrix<const T> stored;
  bool conjugated = false;

  Index rows() const { return stored.rows; }
  Index columns() const { return stored.columns; }
  T operator()(Index i, Index j) const { return conjugate_if(conjugated, stored(i, j)); }
  Conjugable transposed() const { return {stored.transposed(), conjugated}; }
  Conjugable adjoint() const { return {stored.transposed(), !conjugated}; }
  Conjugable block(Index i, Index j, Index height, Index width) const {
    return {stored.block(i, j, height, width), conjugated};
  }
};

/// Views that ask the host for packed memory when they are a kernel's parameter.
template <class T>
struct Contiguous : Vector<T> {};
template <class T>
struct RowMajor : Matrix<T> {};
template <class T>
struct ColumnMajor : Matrix<T> {};

/// A complex operand as two planes, each a view of real numbers: `Split<RowMajor<float>>`.
template <class Plane>
struct Split {
  Plane real;
  Plane imag;
};

/// An integer type that is const if T is.
template <class T>
using IndexLike = std::conditional_t<std::is_const_v<T>, const Index, Index>;

/// P A = L U. See HF_LU.
template <class T>
struct LU {
  RowMajor<T> factors;
  Contiguous<IndexLike<T>> pivots;
  IndexLike<T>* swaps;
};

template <class T>
struct EigenSystem {
  Vector<T> values;
  Matrix<T> vectors;
};

template <class From, class To>
void copy(Vector<From> source, Vector<To> target) {
  for (Index i = 0; i < source.size; ++i) {
    target[i] = cast<To>(source[i]);
  }
}

template <class From, class To>
void copy(Matrix<From> source, Matrix<To> target) {
  for (Index i = 0; i < source.rows; ++i) {
    copy(source.row(i), target.row(i));
  }
}

template <class T>
void fill(Vector<T> x, std::type_identity_t<T> value) {
  for (Index i = 0; i < x.size; ++i) {
    x[i] = value;
  }
}

template <class T>
void fill(Matrix<T> a, std::type_identity_t<T> value) {
  for (Index i = 0; i < a.rows; ++i) {
    fill(a.row(i), value);
  }
}

template <class T>
void set_identity(Matrix<T> a) {
  fill(a, T{});
  fill(a.diagonal(), T{1});
}

template <class T>
void swap_elements(Vector<T> x, Vector<T> y) {
  for (Index i = 0; i < x.size; ++i) {
    std::swap(x[i], y[i]);
  }
}

}  // namespace hyperfold::sdk
