// Householder QR in lanes.
#pragma once

#include "stacks/reflectors.hpp"

namespace simd::stacks {

/// Leaves LAPACK's compact form in a packed a, and its scalars in tau. A matrix that is not finite
/// becomes NaN throughout.
template <class T>
void factor_qr(const Lanes<T>& a, Across<T>* tau) {
  using R = Real<T>;
  // Reflections only add elements up, so only the very ends of the range need scaling.
  constexpr R margin = 0x1p12;
  constexpr R lift = 1 / (epsilon<T> * epsilon<T>);
  const Vec<T> largest = largest_element(a);
  const Vec<T> factor = largest < tiny<T> * lift      ? broadcast(lift)
                        : largest <= huge<T> / margin ? broadcast<R>(1)
                        : largest <= huge<T>          ? broadcast(1 / margin)
                                                      : broadcast(not_a_number<T>);
  const bool scales = any_lane(factor != 1);
  if (scales) {
    scale_by(a, factor);
  }
  const Index count = std::min(a.rows, a.columns);
  for (Index k = 0; k < count; ++k) {
    tau[k] = reduce_first_column(a.from(k, k));
  }
  for (Index k = 0; scales && k < count; ++k) {
    tau[k] = choose(largest <= huge<T>, tau[k], of_real<T>(factor));
    scale_by(a.block(k, k, 1, a.columns - k), 1 / factor);
  }
}

template <class T>
void form_q(const Lanes<T>& a, const Across<T>* tau, const Lanes<T>& q) {
  set_identities(q);
  for (Index k = std::min(a.rows, a.columns); k-- > 0;) {
    reflect(a.column(k).from(k), tau[k], q.from(k, k));
  }
}

template <class T>
void clear_below_diagonal(Lanes<T> a) {
  for (Index i = 1; i < a.rows; ++i) {
    for (Index j = 0; j < std::min(i, a.columns); ++j) {
      a(i, j) = zeros<T>();
    }
  }
}

}  // namespace simd::stacks
