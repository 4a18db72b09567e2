#include "backend.hpp"
#include "common/condition.hpp"
#include "common/determinants.hpp"
#include "lu/factor.hpp"

namespace simd {
namespace {

using common::Trans;

template <class T>
Rejection assess_lu(const Call& call, hf_assessment& needs, Index right_sides, bool copies) {
  const Index n = call.extent(0, 0);
  const double work =
      static_cast<double>(n * n) * (static_cast<double>(n) / 3 + static_cast<double>(right_sides));
  const Index panel = n > scalar_lu_size ? std::min(n, panel_columns(n)) : 0;
  return assess_blocked<T>(call, needs, work, ((copies ? n : 0) + panel) * padded<T>(n));
}

template <class T>
struct Factor {
  static void run(const Call& call, Conjugable<T> a, LU<T> lu) {
    copy_matrix<T>(call, a, lu.factors);
    common::finish_lu(call, lu, factor_lu<T>(call, lu.factors, lu.pivots.data));
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_lu<T>(call, needs, 0, false);
  }
};

template <class T>
struct Solve {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Conjugable<T>> b,
                  Batch<Matrix<T>> x) {
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    const Matrix<T> factors = padded_matrix<T>(scratch, n, n);
    auto* pivots = scratch.array<Index>(n);
    for (Index item = 0; item < a.count; ++item) {
      if (item == 0 || a.stride() != 0) {
        copy_matrix<T>(call, a[item], factors);
        if (const Index zero_pivot = factor_lu(call, factors, pivots);
            zero_pivot != common::no_zero_pivot) {
          fail_singular(zero_pivot);
        }
      }
      copy_matrix<T>(call, b[item], x[item]);
      common::solve_factored<Backend, T>(call, factors, pivots, Trans::None, x[item]);
    }
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    // One matrix for the whole stack: make pieces long enough to pay for factoring it in each.
    needs.batch_grain = call.view(0).batch_stride == 0 ? 4 * call.extent(0, 0) : 1;
    return assess_lu<T>(call, needs, call.extent(1, 1), true);
  }
};

}  // namespace

void add_lu(Registry& registry) {
  const auto blocked = [](const char* work, const char* space) {
    return Algorithm{"blocked LU",
                     work,
                     space,
                     HF_CONDITIONALLY_STABLE,
                     HF_ORDER_SEQUENTIAL,
                     HF_PRECISION_NATIVE,
                     common::pivoting_note};
  };
  registry.add_kernels<Factor>(Numbers{}, "hyperfold.lu_factor", blocked("n^3/3", "n"));
  registry.add_kernels<Solve>(Numbers{}, "hyperfold.solve", blocked("n^3/3 + n^2*r", "n^2"));
  common::add_triangular_solvers<Backend>(registry, "recursive substitution");
  common::add_determinants(registry);
  common::add_condition_numbers<Backend>(registry);
}

}  // namespace simd
