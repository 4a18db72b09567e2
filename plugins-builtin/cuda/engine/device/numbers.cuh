// Arithmetic for device code, where std::complex is not to be had.
#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <limits>
#include <type_traits>

/// Every kernel's body compiles for the host too; see launch.cuh.
#define ANYWHERE __host__ __device__ inline

namespace gpu {

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;

  Complex() = default;
  ANYWHERE Complex(R real_part, R imaginary_part = 0) : re(real_part), im(imaginary_part) {}
  template <class Other>
  ANYWHERE explicit Complex(Complex<Other> z)
      : re(static_cast<R>(z.re)), im(static_cast<R>(z.im)) {}

  friend ANYWHERE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend ANYWHERE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend ANYWHERE Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend ANYWHERE Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  friend ANYWHERE Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend ANYWHERE bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
};

template <class T>
struct RealOf {
  using Type = T;
};
template <class R>
struct RealOf<Complex<R>> {
  using Type = R;
};
template <class T>
using Real = typename RealOf<T>::Type;
template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, Real<T>>;
/// T in double precision.
template <class T>
using Wide = std::conditional_t<is_complex<T>, Complex<double>, double>;

template <class T>
ANYWHERE constexpr Real<T> infinity() {
  return std::numeric_limits<Real<T>>::infinity();
}
template <class T>
ANYWHERE constexpr Real<T> not_a_number() {
  return std::numeric_limits<Real<T>>::quiet_NaN();
}

template <class T>
ANYWHERE Real<T> real(T x) {
  if constexpr (is_complex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
ANYWHERE Real<T> imaginary(T x) {
  if constexpr (is_complex<T>) {
    return x.im;
  } else {
    return 0;
  }
}

/// A real T drops the imaginary part.
template <class T>
ANYWHERE T from_parts(Real<T> re, [[maybe_unused]] Real<T> im) {
  if constexpr (is_complex<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class T>
ANYWHERE T conjugate(T x) {
  return from_parts<T>(real(x), -imaginary(x));
}

template <class T>
ANYWHERE bool is_nan(T x) {
  return std::isnan(real(x)) || std::isnan(imaginary(x));
}

template <class T>
ANYWHERE bool is_finite(T x) {
  return std::isfinite(real(x)) && std::isfinite(imaginary(x));
}

template <class T>
ANYWHERE Real<T> magnitude(T x) {
  return is_complex<T> ? std::hypot(real(x), imaginary(x)) : std::fabs(real(x));
}

template <class T>
ANYWHERE Real<T> squared_magnitude(T x) {
  return is_complex<T> ? real(x) * real(x) + imaginary(x) * imaginary(x) : real(x) * real(x);
}

/// A measure of size that cannot overflow. It ignores a NaN part.
template <class T>
ANYWHERE Real<T> largest_part(T x) {
  return std::fmax(std::fabs(real(x)), std::fabs(imaginary(x)));
}

/// x · 2^exponent
template <class T>
ANYWHERE T shifted(T x, int exponent) {
  return from_parts<T>(std::scalbn(real(x), exponent), std::scalbn(imaginary(x), exponent));
}

/// The larger, or NaN if either is.
template <class R>
ANYWHERE R larger(R a, R b) {
  return a > b || std::isnan(a) ? a : b;
}

/// a / b, with no overflow or underflow unless the quotient itself is out of range.
template <class T>
ANYWHERE T divide(T a, T b) {
  if (imaginary(b) == 0) {
    return a / real(b);
  }
  if (!is_finite(b)) {
    return T(is_finite(a) && std::isinf(largest_part(b)) ? 0 : not_a_number<T>());
  }
  const int above = is_finite(a) && largest_part(a) > 0 ? std::ilogb(largest_part(a)) : 0;
  const int below = std::ilogb(largest_part(b));
  const T divisor = shifted(b, -below);
  return shifted(shifted(a, -above) * conjugate(divisor) / squared_magnitude(divisor),
                 above - below);
}

template <class R>
ANYWHERE R square_root(R x) {
  return std::sqrt(x);
}

template <class R>
ANYWHERE Complex<R> square_root(Complex<R> z) {
  if (std::isinf(z.im)) {
    return {infinity<R>(), z.im};
  }
  if (z.re == 0 && z.im == 0) {
    return {0, z.im};
  }
  // An even power of two comes out of the root exactly.
  const int half = is_finite(z) ? std::ilogb(largest_part(z)) / 2 : 0;
  const Complex<R> moderate = shifted(z, -2 * half);
  const R major = std::scalbn(std::sqrt((std::fabs(moderate.re) + magnitude(moderate)) / 2), half);
  const R minor = z.re == 0 ? major : std::fabs(z.im) / (2 * major);
  return z.re < 0 ? Complex<R>(minor, std::copysign(major, z.im))
                  : Complex<R>(major, std::copysign(minor, z.im));
}

template <class T>
ANYWHERE T exponential(T x) {
  const Real<T> size = std::exp(real(x));
  return imaginary(x) == 0
             ? T(size)
             : from_parts<T>(size * std::cos(imaginary(x)), size * std::sin(imaginary(x)));
}

}  // namespace gpu
