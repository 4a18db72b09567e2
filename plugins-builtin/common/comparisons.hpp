// Kernels that compare or select, and do no arithmetic worth tuning.
#pragma once

#include <array>
#include <functional>
#include <hyperfold/plugin.hpp>

#include "common/declarations.hpp"
#include "common/pace.hpp"

namespace common {

using namespace hyperfold::sdk;

template <class T>
struct LessEqual {
  static void run(const Call&, const T& x, const T& y, bool& out) { out = x <= y; }
};

template <class T>
struct VectorEqual {
  static void run(const Call& call, Vector<const T> x, Vector<const T> y, bool& out) {
    using Wide = std::conditional_t<is_complex<T>, Complex128, double>;
    const double relative = call.real(0);
    const double absolute = call.real(1);
    out = true;
    Pace pace(call);
    for (Index i = 0; out && i < x.size; ++i) {
      pace.spend(1);
      if constexpr (!is_complex<T>) {
        const double gap = std::abs(double{x[i]} - y[i]);
        if (gap <= huge<double> && gap <= absolute + relative * std::abs(y[i])) {
          continue;
        }
      }
      // Divide by 4, so that neither the difference nor a magnitude can overflow.
      const double shrink = largest_part(y[i]) > 1 ? 0.25 : 1;
      const Wide reference = Wide(y[i]) * shrink;
      out = x[i] == y[i] || (is_finite(x[i]) && is_finite(y[i]) &&
                             std::abs(Wide(x[i]) * shrink - reference) <=
                                 absolute * shrink + relative * std::abs(reference));
    }
  }
};

[[noreturn]] inline void refuse_cutoff() {
  refuse("rcond holds a negative number or NaN; expected 0 or more");
}

template <class T>
struct TruncateSpectrum {
  static void run(const Call&, Vector<const T> values, const T& rcond, Vector<T> divisors,
                  Index& rank, T& full_rank) {
    if (!(rcond >= 0)) {
      refuse_cutoff();
    }
    rank = 0;
    for (Index i = 0; i < values.size; ++i) {
      const bool kept = values[i] > rcond * values[0];
      divisors[i] = kept ? values[i] : infinity<T>;
      rank += kept ? 1 : 0;
    }
    full_rank = rank == values.size ? 1 : not_a_number<T>;
  }
};

template <class T>
struct SelectDominant {
  static void run(const Call&, EigenSystem<const T> eig, T& value, Vector<T> vector) {
    using R = Real<T>;
    const Index n = eig.values.size;
    // Halved, so that no magnitude overflows.
    const auto keys = [&](Index i) {
      const T half = eig.values[i] / R{2};
      return std::array{std::abs(half), half.real(), half.imag(), std::abs(half)};
    };
    // Eigenvalues that tie in exact arithmetic differ by rounding errors. So each key in turn keeps
    // the candidates within `slack` of the best; the last key has no slack, and picks the winner.
    std::array<R, 4> bars;
    bars.fill(-infinity<R>);
    R slack = 0;
    Index best = 0;
    for (std::size_t key = 0; key < bars.size(); ++key) {
      for (Index i = 0; i < n; ++i) {
        if (const auto own = keys(i);
            own[key] > bars[key] && std::ranges::equal(own, bars, std::greater_equal{})) {
          bars[key] = own[key];
          best = i;
        }
      }
      if (key == 0 && std::isfinite(bars[0])) {
        slack = 16 * std::sqrt(static_cast<R>(n)) * epsilon<R> * bars[0];
      }
      bars[key] -= slack;
    }
    value = eig.values[best];
    copy(eig.vectors.column(best), vector);
  }
};

inline void add_comparisons(Registry& registry) {
  registry.add_kernels<LessEqual>(Reals{}, "hyperfold.less_equal", exact("scan", "1"));
  registry.add_kernels<TruncateSpectrum>(Reals{}, "hyperfold.truncate_spectrum",
                                         exact("scan", "k"));
  registry.add_kernels<SelectDominant>(Complexes{}, "hyperfold.select_dominant",
                                       exact("scan", "n"));
  registry.add_kernels<VectorEqual>(Numbers{}, "hyperfold.vector_equal",
                                    {"scan", "n", "0", HF_BACKWARD_STABLE, HF_ORDER_NOT_APPLICABLE,
                                     HF_PRECISION_MIXED, "Compares in double precision."});
}

}  // namespace common
