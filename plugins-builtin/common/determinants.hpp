// Determinants from the diagonal of a factor.
#pragma once

#include <hyperfold/plugin.hpp>
#include <numbers>

namespace common {

using namespace hyperfold::sdk;

/// A product as mantissa · 2^exponent, so that no partial product overflows or underflows.
template <class T>
class Determinant {
 public:
  using Wide = std::conditional_t<is_complex<T>, Complex128, double>;

  Determinant(Vector<const T> diagonal, Index swaps) : mantissa_(swaps % 2 == 0 ? 1 : -1) {
    for (Index k = 0; k < diagonal.size; ++k) {
      mantissa_ = moderated(multiply(mantissa_, moderated(static_cast<Wide>(diagonal[k]))));
    }
  }

  T value() const {
    const Wide result =
        exponent_ == 0
            ? mantissa_
            : scale_by_power_of_two(mantissa_,
                                    static_cast<int>(std::clamp<Index>(exponent_, -5000, 5000)));
    return mantissa_ == Wide{} ? T{} : static_cast<T>(result);
  }

  double log_magnitude() const {
    return std::log(std::abs(mantissa_)) + static_cast<double>(exponent_) * std::numbers::ln2;
  }

  Wide sign() const {
    if constexpr (!is_complex<T>) {
      if (std::isinf(mantissa_)) {
        return std::copysign(1.0, mantissa_);
      }
    }
    return mantissa_ == Wide{} ? Wide{} : mantissa_ / std::abs(mantissa_);
  }

 private:
  Wide moderated(Wide x) {
    const double size = largest_part(x);
    if ((size > 1e-100 && size < 1e100) || size == 0 || !is_finite(x)) {
      return x;
    }
    const int shift = std::ilogb(size);
    exponent_ += shift;
    return scale_by_power_of_two(x, -shift);
  }

  Wide mantissa_;
  Index exponent_ = 0;
};

template <class T>
struct LuDet {
  static void run(const Call&, LU<const T> lu, T& out) {
    out = Determinant<T>(lu.factors.diagonal(), *lu.swaps).value();
  }
};

template <class T>
struct LuSlogdet {
  static void run(const Call&, LU<const T> lu, T& sign, Real<T>& magnitude) {
    const Determinant<T> determinant(lu.factors.diagonal(), *lu.swaps);
    sign = static_cast<T>(determinant.sign());
    magnitude = static_cast<Real<T>>(determinant.log_magnitude());
  }
};

template <class T>
struct LuLogdet {
  static void run(const Call&, LU<const T> lu, T& out) {
    const Determinant<T> determinant(lu.factors.diagonal(), *lu.swaps);
    const auto sign = determinant.sign();
    if constexpr (is_complex<T>) {
      // Adding zero turns -0 into +0, so that a negative determinant's angle is π and not -π.
      out = T(Complex128(determinant.log_magnitude(), std::atan2(sign.imag() + 0.0, sign.real())));
    } else {
      out = sign < 0 ? not_a_number<T> : static_cast<T>(determinant.log_magnitude());
    }
  }
};

template <class T>
struct CholeskyLogdet {
  static void run(const Call&, Matrix<const T> factor, Real<T>& out) {
    out = static_cast<Real<T>>(2 * Determinant<T>(factor.diagonal(), 0).log_magnitude());
  }
};

inline void add_determinants(Registry& registry) {
  const Algorithm product{"rescaled product",
                          "n",
                          "0",
                          HF_BACKWARD_STABLE,
                          HF_ORDER_SEQUENTIAL,
                          HF_PRECISION_MIXED,
                          "The product is kept in double precision, with a separate exponent."};
  registry.add_kernels<LuDet>(Numbers{}, "hyperfold.lu_det", product);
  registry.add_kernels<LuSlogdet>(Numbers{}, "hyperfold.lu_slogdet", product);
  registry.add_kernels<LuLogdet>(Numbers{}, "hyperfold.lu_logdet", product);
  registry.add_kernels<CholeskyLogdet>(Numbers{}, "hyperfold.cho_logdet", product);
}

}  // namespace common
