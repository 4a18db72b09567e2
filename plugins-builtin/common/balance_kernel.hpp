// The kernel of `balance`, which evens out rows and columns before a Schur form is taken.
#pragma once

#include <ranges>

#include "common/balance.hpp"
#include "common/working_copy.hpp"

namespace common {

template <class T>
bool all_finite(Vector<const T> x) {
  return std::ranges::all_of(std::views::iota(Index{0}, x.size),
                             [&](Index i) { return is_finite(x[i]); });
}

template <class T>
struct Balance {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> out, Vector<double> scales,
                  Vector<double> inverses) {
    // A small difference between a row and its column costs few digits, and is common.
    constexpr double tolerated = 16;
    bool is_even = true;
    Pace pace(call);
    for (Index k = 0; k < a.rows; ++k) {
      pace.spend(a.rows);
      double row = 0;
      double column = 0;
      for (Index i = 0; i < a.rows; ++i) {
        out(k, i) = a(k, i);
        row += abs1(a(k, i));
        column += abs1(a(i, k));
      }
      if (!std::isfinite(row) && !all_finite(a.row(k))) {
        fail_not_finite();
      }
      is_even = is_even && row <= tolerated * column && column <= tolerated * row;
    }
    fill(scales, 1);
    if (!is_even) {
      balance(out, {0, a.rows}, scales);
    }
    for (Index k = 0; k < a.rows; ++k) {
      inverses[k] = 1 / scales[k];
    }
  }
};

inline void add_balance(Registry& registry) {
  registry.add_kernels<Balance>(
      Types<double, Complex128>{}, "hyperfold.balance",
      {"powers of two", "4*n^2", "0", HF_STABILITY_EXACT, HF_ORDER_SEQUENTIAL, HF_PRECISION_EXACT});
}

}  // namespace common
