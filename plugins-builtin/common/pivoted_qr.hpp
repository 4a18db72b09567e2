// QR with column pivoting. Beside what qr.hpp asks of it, `Backend` supplies
//
//   Real<T> reflect(Reflector<T> h, T* column), which overwrites the contiguous column with h times
//       it, and returns the sum of the squares below its first element
#pragma once

#include <numeric>

#include "common/qr.hpp"
#include "common/reflector.hpp"

namespace common {

/// Each step finds every remaining column's length anew, while that column is in the cache. Updated
/// lengths would lose their digits just where the rank is decided.
template <class Backend, class T>
void factor_with_pivoting(const Call& call, Matrix<T> a, T* tau, Vector<Index> order, int* shifts) {
  using R = Real<T>;
  Scratch scratch(call);
  // In the units of the caller's matrix, as log₂ where a column has been scaled.
  auto* const lengths = scratch.array<double>(a.columns);
  const bool is_scaled = std::any_of(shifts, shifts + a.columns, [](int x) { return x != 0; });
  const auto note_length = [&](Index j, Index top, R squares) {
    const bool is_in_range = squares > tiny<R> / epsilon<R> && squares < huge<R>;
    const double length = is_in_range ? std::sqrt(squares) : vector_norm<T>(a.column(j).from(top));
    lengths[j] = is_scaled ? std::log2(length) - shifts[j] : length;
  };
  for (Index j = 0; j < a.columns; ++j) {
    note_length(j, 0, pairwise_sum<R>(0, a.rows, [&](Index i) { return abs2(a(i, j)); }));
  }
  for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
    call.check_cancelled();
    const Index best = std::max_element(lengths + k, lengths + a.columns) - lengths;
    swap_elements(a.column(k), a.column(best));
    std::swap(order[k], order[best]);
    std::swap(shifts[k], shifts[best]);
    const auto reflector = Reflector<T>::annihilating(a.column(k).from(k));
    tau[k] = reflector.tau;
    constexpr Index task_elements = 16384;
    call.parallel_ranges(a.columns - k - 1, divide_up(task_elements, a.rows - k),
                         [&](const Call&, Index first, Index count) {
                           for (Index j = k + 1 + first; j <= k + first + count; ++j) {
                             note_length(j, k + 1, Backend::reflect(reflector.adjoint(), &a(k, j)));
                           }
                         });
  }
}

template <class Backend, class T>
Householder<Backend, T> pivoted_factors(const Call& call, Scratch& scratch, Matrix<const T> a,
                                        Contiguous<Index> order) {
  std::iota(order.data, order.data + order.size, 0);
  return {scratch, a, [&](Matrix<T> work, T* tau, int* shifts) {
            factor_with_pivoting<Backend>(call, work, tau, order, shifts);
          }};
}

template <class Backend, class T>
struct PivotedQr : Decomposition<Backend, T, 2> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> q, Matrix<T> r,
                  Contiguous<Index> order) {
    Scratch scratch(call);
    const auto factors = pivoted_factors<Backend>(call, scratch, a, order);
    factors.write_r(r);
    factors.write_q(call, scratch, q);
  }
};

template <class Backend, class T>
struct PivotedTriangle : Decomposition<Backend, T, 1> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> r, Contiguous<Index> order) {
    Scratch scratch(call);
    pivoted_factors<Backend>(call, scratch, a, order).write_r(r);
  }
};

template <class Backend>
void add_pivoted_qr(Registry& registry, std::uint32_t order) {
  constexpr const char* name = "Householder QR with column pivoting";
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<PivotedQr<Backend, T>>(
        "hyperfold.qr_pivoted",
        {name, "m*min(m, n)*(2*n + p)", "m*(n + p)", HF_BACKWARD_STABLE, order});
    registry.add_kernel<PivotedTriangle<Backend, T>>(
        "hyperfold.qr_r_pivoted", {name, "2*m*n*k", "m*n", HF_BACKWARD_STABLE, order});
  });
}

}  // namespace common
