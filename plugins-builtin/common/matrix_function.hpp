// What the Hermitian and the general forms of a root, a power or a logarithm agree on.
#pragma once

#include <hyperfold/plugin.hpp>

namespace common {

using namespace hyperfold::sdk;

struct MatrixFunction {
  bool allows_zero() const { return !is_logarithm && exponent > 0; }

  bool is_logarithm = false;
  double exponent = 0;
};

/// How far rounding may move an eigenvalue of a normal matrix, in units of ε times its norm.
inline double rounding_of_eigenvalues(Index n) { return 8 + 4 * std::sqrt(static_cast<double>(n)); }

/// How far it usually does, in the same units.
inline double noise_of_eigenvalues(Index n) { return 2 + std::log2(static_cast<double>(n)); }

[[noreturn]] inline void fail_not_real() {
  throw Failure(HF_NUMERICAL_FAILURE,
                "a has a negative eigenvalue, so the result is not real; pass a complex matrix");
}

[[noreturn]] inline void fail_zero_eigenvalue() {
  throw Failure(HF_NUMERICAL_FAILURE,
                "a is singular to within rounding, so it has no logarithm or negative power");
}

}  // namespace common
