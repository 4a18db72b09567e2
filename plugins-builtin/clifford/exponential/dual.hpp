// Numbers that carry their derivatives with respect to the two invariants of a bivector.
#pragma once

#include "terms.hpp"

namespace clifford {

template <class Number>
struct Dual {
  Number value{};
  Number by_s{};
  Number by_d{};

  friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.by_s + b.by_s, a.by_d + b.by_d};
  }
  friend Dual operator+(const Dual& a, const Number& b) { return {a.value + b, a.by_s, a.by_d}; }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.by_s - b.by_s, a.by_d - b.by_d};
  }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.by_s * b.value + a.value * b.by_s,
            a.by_d * b.value + a.value * b.by_d};
  }
  friend Dual operator*(const Dual& a, const Number& b) {
    return {a.value * b, a.by_s * b, a.by_d * b};
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const Number ratio = a.value / b.value;
    return {ratio, (a.by_s - ratio * b.by_s) / b.value, (a.by_d - ratio * b.by_d) / b.value};
  }
};

template <class Number>
Number value_of(const Number& x) {
  return x;
}
template <class Number>
Number value_of(const Dual<Number>& x) {
  return x.value;
}

/// f(x), given f and its slope at x's value.
template <class Number>
Number chain(const Number&, Number value, Number) {
  return value;
}
template <class Number>
Dual<Number> chain(const Dual<Number>& x, Number value, Number slope) {
  return {value, slope * x.by_s, slope * x.by_d};
}

/// The conditional operator, lane by lane for SIMD vectors.
template <class Mask, class Number>
Number choose(const Mask& mask, const Number& a, const Number& b) {
  return mask ? a : b;
}
template <class Mask, class Number>
Dual<Number> choose(const Mask& mask, const Dual<Number>& a, const Dual<Number>& b) {
  return {mask ? a.value : b.value, mask ? a.by_s : b.by_s, mask ? a.by_d : b.by_d};
}

/// Whether a comparison holds in any lane.
template <class Mask>
bool any(const Mask& mask) {
  if constexpr (std::is_same_v<Mask, bool>) {
    return mask;
  } else {
    std::uint64_t bits = 0;
    for (const auto word : std::bit_cast<std::array<std::uint64_t, sizeof(Mask) / 8>>(mask)) {
      bits |= word;
    }
    return bits != 0;
  }
}

template <class Number>
Number magnitude(const Number& x) {
  return x < 0 ? -x : x;
}

/// A number, or a SIMD vector with that number in each lane.
template <class Number>
Number constant(Element<Number> value) {
  return value - Number{};
}

}  // namespace clifford
