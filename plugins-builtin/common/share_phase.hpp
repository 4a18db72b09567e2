// The kernel of `share_phase`, which gives a complex nearest rotation the determinant 1.
#pragma once

#include "common/norms.hpp"

namespace common {

/// At the optimum every sₖ sin θₖ is the same, and only the last angle may exceed a right angle.
/// The sum of the angles is then concave in the last, so Newton's method rises to it from zero.
template <class T>
struct SharePhase {
  static void run(const Call&, Vector<const Real<T>> values, const T& phase, Vector<T> out) {
    const Index last = values.size - 1;
    const double wanted = std::abs(std::arg(Complex128(phase)));
    const auto ratio = [&](Index k) {
      return values[k] > 0 ? double{values[last]} / values[k] : 0;
    };
    // With equal values the arcsine would lose half its digits near a right angle.
    const auto turn = [&](Index k, double angle) {
      const double cosine =
          std::sqrt(abs2(std::cos(angle)) + (1 - abs2(ratio(k))) * abs2(std::sin(angle)));
      return Complex128(cosine, ratio(k) * std::sin(angle));
    };
    double angle = 0;
    double others = 0;
    for (int step = 0; step < 64; ++step) {
      double slope = 1;
      others = 0;
      for (Index k = 0; k < last; ++k) {
        const Complex128 own = turn(k, angle);
        others += std::arg(own);
        slope += ratio(k) * std::cos(angle) / own.real();
      }
      const double missing = wanted - others - angle;
      const bool can_advance = missing > 4 * epsilon<double> && slope > 0;
      if (step == 63 || !can_advance) {
        break;
      }
      angle += missing / slope;
    }
    for (Index k = 0; k <= last; ++k) {
      const Complex128 own = k < last ? turn(k, angle) : std::polar(1.0, wanted - others);
      out[k] = T(conjugate_if(!std::signbit(phase.imag()), own));
    }
  }
};

inline void add_share_phase(Registry& registry) {
  registry.add_kernels<SharePhase>(Complexes{}, "hyperfold.share_phase",
                                   {"Newton's method", "200*n", "0", HF_BACKWARD_STABLE,
                                    HF_ORDER_SEQUENTIAL, HF_PRECISION_MIXED});
}

}  // namespace common
