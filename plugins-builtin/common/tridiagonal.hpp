// Tridiagonal systems, by elimination with partial pivoting.
#pragma once

#include "common/pace.hpp"

namespace common {

template <class T>
struct SolveTridiagonal {
  static void run(const Call& call, Vector<const T> lower, Vector<const T> diagonal,
                  Vector<const T> upper, Matrix<const T> b, RowMajor<T> x) {
    const Index n = diagonal.size;
    if (n == 0) {
      return;
    }
    Scratch scratch(call);
    Pace pace(call);
    // Each row of U, from its diagonal on. An exchange gives it a third element.
    auto* const u = scratch.array<std::array<T, 3>>(n);
    std::array<T, 3> open{diagonal[0], n > 1 ? upper[0] : T{}, T{}};
    copy(b.row(0), x.row(0));
    for (Index k = 0; k + 1 < n; ++k) {
      pace.spend(8 + x.columns);
      std::array<T, 3> next{lower[k], diagonal[k + 1], k + 2 < n ? upper[k + 1] : T{}};
      const bool exchanges = abs1(next[0]) > abs1(open[0]);
      u[k] = exchanges ? std::exchange(next, open) : open;
      require_pivot(u[k][0], k);
      const T factor = divide(next[0], u[k][0]);
      open = {next[1] - multiply(factor, u[k][1]), next[2] - multiply(factor, u[k][2]), T{}};
      for (Index j = 0; j < x.columns; ++j) {
        const T kept = exchanges ? b(k + 1, j) : x(k, j);
        x(k + 1, j) = (exchanges ? x(k, j) : b(k + 1, j)) - multiply(factor, kept);
        x(k, j) = kept;
      }
    }
    u[n - 1] = open;
    require_pivot(open[0], n - 1);
    for (Index k = n; k-- > 0;) {
      pace.spend(8 + x.columns);
      for (Index j = 0; j < x.columns; ++j) {
        T sum = x(k, j);
        sum -= k + 2 < n ? multiply(u[k][2], x(k + 2, j)) : T{};
        sum -= k + 1 < n ? multiply(u[k][1], x(k + 1, j)) : T{};
        x(k, j) = divide(sum, u[k][0]);
      }
    }
  }

  static void require_pivot(T pivot, Index k) {
    if (pivot == T{}) {
      fail_singular(k);
    }
  }
};

inline void add_tridiagonal(Registry& registry) {
  registry.add_kernels<SolveTridiagonal>(
      Numbers{}, "hyperfold.solve_tridiagonal",
      {"pivoted elimination", "n*(20 + 8*r)", "3*n", HF_BACKWARD_STABLE, HF_ORDER_SEQUENTIAL});
}

}  // namespace common
