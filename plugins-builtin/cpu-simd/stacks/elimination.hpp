// solve, inv and det, with each lane choosing its own pivots.
#pragma once

#include <hyperfold/lanes/lu.hpp>

#include "backend.hpp"
#include "common/determinants.hpp"
#include "common/triangular.hpp"
#include "lu/factor.hpp"
#include "stacks/group.hpp"

namespace simd::stacks {

/// A matrix whose lane failed is factored again by the blocked LU, which copes with any values.
template <class T>
struct Alone {
  Alone(const Call& call, Conjugable<T> a)
      : scratch(call),
        factors(padded_matrix<T>(scratch, a.rows(), a.rows())),
        pivots(scratch.array<Index>(a.rows())) {
    const BlockedLU<T> lu(factors, pivots);
    zero_pivot = lu.factor(call, a);
    lu.finish_swaps(call);
  }

  void solve(const Call& call, Matrix<T> b) const {
    if (zero_pivot != common::no_zero_pivot) {
      fail_singular(zero_pivot);
    }
    common::solve_factored<Backend, T>(call, factors, pivots, common::Trans::None, b);
  }

  Scratch scratch;
  Matrix<T> factors;
  Index* pivots;
  Index zero_pivot = common::no_zero_pivot;
};

template <class T>
struct Solve : SquareKernel<T, 2> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Conjugable<T>> b,
                  Batch<Matrix<T>> x) {
    Scratch scratch(call);
    const auto left = lane_matrix<T>(scratch, call.extent(0, 0), call.extent(0, 0));
    const auto right = lane_matrix<T>(scratch, left.rows, call.extent(1, 1));
    const Transfer<T> matrices(call.view(0), left);
    const Transfer<T> sides(call.view(1), right);
    const Transfer<T> solutions(call.view(2), right);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      sides.gather(group);
      const auto failed =
          lanes::solve(left, right, Lookahead<T>(group, call.view(0), call.view(1)));
      solutions.scatter(group);
      group.for_marked(failed, [&](Index item) {
        copy_matrix<T>(call, b[item], x[item]);
        Alone<T>(call, a[item]).solve(call, x[item]);
      });
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    if (call.extent(1, 1) > largest_elimination<T>) {
      return "there are too many right-hand sides to take a lane each";
    }
    const Rejection reason = SquareKernel<T, 2>::assess(call, needs);
    const Index n = call.extent(0, 0);
    return reason != accepted ? reason : accept_stack<T>(needs, n * (n + call.extent(1, 1)));
  }
};

template <class T>
struct Invert : SquareKernel<T, 2> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Matrix<T>> inverse) {
    Scratch scratch(call);
    const auto left = lane_matrix<T>(scratch, call.extent(0, 0), call.extent(0, 0));
    const auto right = lane_matrix<T>(scratch, left.rows, left.rows);
    const Transfer<T> matrices(call.view(0), left);
    const Transfer<T> inverses(call.view(1), right);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      set_identities(right);
      const auto failed =
          lanes::solve(left, right, Lookahead<T>(group, call.view(0), call.view(1)));
      inverses.scatter(group);
      group.for_marked(failed, [&](Index item) {
        set_identity(inverse[item]);
        Alone<T>(call, a[item]).solve(call, inverse[item]);
      });
    });
  }
};

template <class T>
struct Determinant : SquareKernel<T, 1> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<T&> out) {
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    const auto place = lane_matrix<T>(scratch, n, n);
    const Transfer<T> matrices(call.view(0), place);
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      Pack<T> product;
      const auto failed =
          lanes::determinant(place, product, Lookahead<T>(group, call.view(0), call.view(1)));
      for (int lane = 0; lane < group.count; ++lane) {
        out[group.first + lane] = in_lane(product, lane);
      }
      group.for_marked(failed, [&](Index item) {
        const Alone<T> alone(call, a[item]);
        out[item] =
            common::Determinant<T>(alone.factors.diagonal(), common::count_swaps(alone.pivots, n))
                .value();
      });
    });
  }
};

inline void add_elimination(Registry& registry) {
  const auto elimination = [](const char* work) {
    return stacked("elimination in lanes", work, HF_CONDITIONALLY_STABLE);
  };
  registry.add_kernels<Solve>(Numbers{}, "hyperfold.solve", elimination("n^3/3 + n^2*r"));
  registry.add_kernels<Invert>(Numbers{}, "hyperfold.inv", elimination("4*n^3/3"));
  registry.add_kernels<Determinant>(Numbers{}, "hyperfold.det", elimination("n^3/3 + n^2"));
}

}  // namespace simd::stacks
