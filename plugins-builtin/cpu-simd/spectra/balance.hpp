// Similarity transformations without rounding that make a general eigenproblem easier.
#pragma once

#include "spectra/workspace.hpp"

namespace simd::spectra {

/// Permutes a workspace so that eigenvalues which can be read off its diagonal come first and last,
/// where iteration leaves them exact. Index i of the result was index `order[i]`. Returns
/// whether that made it triangular.
template <class T>
bool isolate_eigenvalues(const Call& call, Matrix<T> a, Index* order) {
  const Index n = a.rows;
  Scratch scratch(call);
  auto* others = scratch.array<Index>(n);
  bool* placed = scratch.array<bool>(n);
  std::fill_n(placed, n, false);
  Index front = 0;
  Index back = n;
  for (const bool rows : {true, false}) {
    // For each line, the search for an element that ties it to the rest resumes where it stopped.
    const Matrix<T> lines = rows ? a : a.transposed();
    std::fill_n(others, n, 0);
    for (bool found = true; found;) {
      found = false;
      for (Index step = 0; step < n; ++step) {
        const Index i = rows ? n - 1 - step : step;
        Index& j = others[i];
        while (!placed[i] && j < n && (j == i || placed[j] || lines(i, j) == T{})) {
          ++j;
        }
        if (!placed[i] && j == n) {
          found = placed[i] = true;
          order[rows ? --back : front++] = i;
        }
      }
    }
  }
  const bool triangular = front == back;
  for (Index i = 0; i < n; ++i) {
    if (!placed[i]) {
      order[front++] = i;
    }
  }
  if (!std::is_sorted(order, order + n)) {
    const Matrix<T> old = scratch.matrix<T>(n, n).transposed();
    copy_matrix<T>(call, {a}, old);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) {
        a(i, j) = old(order[i], order[j]);
      }
    }
  }
  return triangular;
}

/// Whether every row's sum of magnitudes is within a factor of two of its column's.
template <class T>
bool is_balanced(const Call& call, Matrix<T> a) {
  using R = Real<T>;
  Scratch scratch(call);
  T* rows = scratch.array<T>(padded_size<T>(a.rows));
  R* columns = scratch.array<R>(a.rows);
  std::fill_n(rows, padded_size<T>(a.rows), T{});
  for (Index j = 0; j < a.columns; ++j) {
    Vec<T> sum{};
    for (Index i = 0; i < a.rows; i += lanes<T>) {
      const Vec<T> size = absolute(load(&a(i, j)));
      sum += size;
      store(rows + i, load(rows + i) + size);
    }
    columns[j] = sum_lanes<R>(sum);
  }
  return std::equal(rows, rows + a.rows, columns, [](T row, R column) {
    return abs1(row) <= 2 * column && column <= 2 * abs1(row);
  });
}

}  // namespace simd::spectra
