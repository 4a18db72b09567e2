// Keeping intermediate results away from both ends of the range.
#pragma once

#include <hyperfold/plugin.hpp>

#include "common/declarations.hpp"

namespace common {

using namespace hyperfold::sdk;

/// A power of two that brings a magnitude to the middle half of the exponents; 1 if it is there
/// already. The quotient of any two such scales is in range too.
template <class R>
R safe_scale(R magnitude) {
  const R step = std::scalbn(R{1}, std::numeric_limits<R>::max_exponent / 2 - 1);
  return magnitude < 1 / step ? step : magnitude <= step ? 1 : 1 / step;
}

template <class T>
struct SafeScale {
  static void run(const Call&, Conjugable<T> a, Real<T>& out) {
    Real<T> largest = 0;
    for (Index i = 0; i < a.rows() && a.columns() > 0; ++i) {
      for (Index j = 0; j < a.columns(); ++j) {
        largest = std::max(largest, largest_part(a.stored(i, j)));
      }
    }
    out = safe_scale(largest);
  }
};

inline void add_scaling(Registry& registry) {
  registry.add_kernels<SafeScale>(Numbers{}, "hyperfold.safe_scale", exact("scan", "m*n"));
}

}  // namespace common
