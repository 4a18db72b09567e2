#pragma once

#include "vector.hpp"

namespace simd {

/// The largest real or imaginary part of some elements. It is not finite if any of them is not.
template <class T>
class LargestPart {
 public:
  /// Takes in `size` contiguous elements.
  [[gnu::always_inline]] void add(const T* x, Index size) {
    Ints own{};
    for_each_vector<T>(size, [&](Index i, auto access) {
      own = larger(own, std::bit_cast<Ints>(absolute(access.load(x + i))));
    });
    largest_ = larger(largest_, own);
  }

  Real<T> value() const { return std::bit_cast<Vec<T>>(fold_lanes(largest_, larger))[0]; }

 private:
  /// Magnitudes are ordered like their bits, with NaN above infinity.
  using Ints = IntVec<T>;
  static constexpr auto larger = [](Ints x, Ints y) { return x > y ? x : y; };

  Ints largest_{};
};

}  // namespace simd
