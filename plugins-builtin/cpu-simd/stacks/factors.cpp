// LU factors, the solves that use triangles, and logarithms of determinants, for stacks.
#include <hyperfold/lanes/lu.hpp>

#include "kernels.hpp"
#include "stacks/group.hpp"

namespace simd::stacks {
namespace {

template <class T>
using Pivots = lanes::PerLine<IntVec<T>>;

template <class T>
struct FactorLu : SquareKernel<T, 1> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<LU<T>> out) {
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    const auto a = lane_matrix<T>(scratch, n, n);
    const Transfer<T> matrices(call.view(0), a);
    const Transfer<T> factors(call.view(1), a);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      Pivots<T> pivots;
      const auto failed = lanes::lu_factor(a, pivots.data());
      factors.scatter(group);
      for (int lane = 0; lane < group.count; ++lane) {
        const LU<T> lu = out[group.first + lane];
        Index swaps = 0;
        for (Index k = 0; k < n; ++k) {
          lu.pivots.data[k] = pivots[k][lane];
          swaps += pivots[k][lane] != k ? 1 : 0;
        }
        *lu.swaps = swaps;
      }
      hand_on(call, op<"lu_factor">, group, failed);
    });
  }
};

/// A kernel that solves for the right-hand sides in view `Sides`, with the first attribute `trans`.
template <class T, int Sides>
struct Substitution {
  static constexpr int rank = stack_rank;

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Index n = call.extent(0, 0);
    const Index count = call.extent(Sides, 1);
    return !fills_lanes<T>(call) ? too_few
           : n == 0 || count == 0 || n > largest_elimination<T> || count > largest_elimination<T>
               ? wrong_size
               : accept_stack<T>(needs, n * (n + count));
  }

  /// Calls `solve(group, a, x)`, which returns the lanes that failed.
  template <class Solve>
  static void for_each_system(const Call& call, std::uint32_t operation, const Solve& solve) {
    const View given{call.view(0)};
    Scratch scratch(call);
    const auto a = lane_matrix<T>(scratch, given.rows(), given.rows());
    const auto x = lane_matrix<T>(scratch, a.rows, call.extent(Sides, 1));
    const Transfer<T> matrices(call.integer(0) == 2 ? given.conjugated() : given, a);
    const Transfer<T> sides(call.view(Sides), x);
    const Transfer<T> solutions(call.view(Sides + 1), x);
    for_each_group<T>(call, [&](Group group) {
      matrices.refresh(group);
      sides.gather(group);
      const auto failed = solve(group, call.flag(0) ? a.transposed() : a, x);
      solutions.scatter(group);
      hand_on(call, operation, group, failed);
    });
  }
};

template <class T>
struct SolveTriangular : Substitution<T, 1> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    const lanes::Triangle triangle{call.flag(1) != call.flag(0), call.flag(2)};
    Substitution<T, 1>::for_each_system(call, op<"solve_triangular">,
                                        [&](Group, Matrix<Pack<T>> a, Matrix<Pack<T>> x) {
                                          return lanes::solve_triangular(a, x, triangle);
                                        });
  }
};

template <class T>
struct SolveFactored : Substitution<T, 3> {
  static void run(const Call& call, Batch<LU<const T>> lu, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    Substitution<T, 3>::for_each_system(
        call, op<"lu_solve">, [&](Group group, Matrix<Pack<T>> a, Matrix<Pack<T>> x) {
          const Index* rows[Pack<T>::width];
          for (int lane = 0; lane < Pack<T>::width; ++lane) {
            rows[lane] = lu[group.first + std::min(lane, group.count - 1)].pivots.data;
          }
          Pivots<T> pivots;
          for (Index k = 0; k < a.rows; ++k) {
            pivots[k] = generate<IntVec<T>>([&](int lane) { return rows[lane][k]; });
          }
          return lanes::lu_solve(a, pivots.data(), x, call.flag(0));
        });
  }
};

/// Calls `write(item, sign, logarithm)` for each item.
template <class T, class Write>
void log_determinants(const Call& call, std::uint32_t operation, const Write& write) {
  Scratch scratch(call);
  const auto a = lane_matrix<T>(scratch, call.extent(0, 0), call.extent(0, 0));
  const Transfer<T> matrices(call.view(0), a);
  for_each_group<T>(call, [&](Group group) {
    matrices.gather(group);
    Pack<T> sign;
    Vec<T> logarithm;
    const auto failed = lanes::log_determinant(a, sign, logarithm);
    for (int lane = 0; lane < group.count; ++lane) {
      write(group.first + lane, in_lane(sign, lane), logarithm[lane]);
    }
    hand_on(call, operation, group, failed);
  });
}

template <class T>
struct Slogdet : SquareKernel<T, 1> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<T&> signs, Batch<Real<T>&> sizes) {
    log_determinants<T>(call, op<"slogdet">, [&](Index item, T sign, Real<T> logarithm) {
      signs[item] = sign;
      sizes[item] = logarithm;
    });
  }
};

template <class T>
struct Logdet : SquareKernel<T, 1> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<T&> out) {
    log_determinants<T>(call, op<"logdet">, [&](Index item, T sign, Real<T> logarithm) {
      if constexpr (is_complex<T>) {
        // Adding zero turns -0 into +0, so that a negative determinant's angle is π and not -π.
        out[item] = {logarithm, std::atan2(sign.imag() + Real<T>{0}, sign.real())};
      } else {
        out[item] = sign < 0 ? not_a_number<T> : logarithm;
      }
    });
  }
};

}  // namespace

void add_factors(Registry& registry) {
  const auto elimination = [](const char* work) {
    return stacked("elimination in lanes", work, HF_CONDITIONALLY_STABLE);
  };
  registry.add_kernels<FactorLu>(Numbers{}, "hyperfold.lu_factor", elimination("n^3/3 + n^2"));
  registry.add_kernels<Slogdet>(Numbers{}, "hyperfold.slogdet", elimination("n^3/3 + n^2"));
  registry.add_kernels<Logdet>(Numbers{}, "hyperfold.logdet", elimination("n^3/3 + n^2"));
  const Algorithm substitution = stacked("substitution in lanes", "n^2*r", HF_BACKWARD_STABLE);
  registry.add_kernels<SolveTriangular>(Numbers{}, "hyperfold.solve_triangular", substitution);
  registry.add_kernels<SolveFactored>(Numbers{}, "hyperfold.lu_solve", substitution);
}

}  // namespace simd::stacks
