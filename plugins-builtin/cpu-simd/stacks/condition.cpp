// Condition numbers and updates of factors, for stacks.
#include <hyperfold/lanes/product.hpp>
#include <hyperfold/lanes/triangular.hpp>

#include "kernels.hpp"
#include "stacks/group.hpp"

namespace simd::stacks {
namespace {

using lanes::detail::is_ordinary;

template <class P>
lanes::Simd<P> magnitude(const P& x) {
  return P::parts == 2 ? square_root(squared_size(x)) : size_of(x);
}

/// The 1-norm. `failed` gains the lanes in which a square may have left the range.
template <class P>
lanes::Simd<P> norm_of(const Matrix<P>& a, lanes::Mask<P>& failed) {
  lanes::Simd<P> largest{};
  for (Index j = 0; j < a.columns; ++j) {
    lanes::Simd<P> sum{};
    for (Index i = 0; i < a.rows; ++i) {
      sum += magnitude(a(i, j));
    }
    failed |= ~is_ordinary(sum);
    largest = lanes::larger(largest, sum);
  }
  return largest;
}

/// For the LU factors, or the lower Cholesky factor, in view 0.
template <class T>
void reciprocal_conditions(const Call& call, bool is_lu, Batch<Real<T>&> out) {
  const Index n = call.extent(0, 0);
  Scratch scratch(call);
  const auto l = lane_matrix<T>(scratch, n, n);
  const auto u = lane_matrix<T>(scratch, n, n);
  const auto work = lane_matrix<T>(scratch, n, n);
  const Transfer<T> factors(call.view(0), l);
  for_each_group<T>(call, [&](Group group) {
    factors.gather(group);
    for (Index i = 0; i < n; ++i) {
      u(i, i) = is_lu ? std::exchange(l(i, i), broadcast(Real<T>{1})) : conjugated(l(i, i));
      for (Index j = i + 1; j < n; ++j) {
        u(i, j) = is_lu ? l(i, j) : conjugated(l(j, i));
        u(j, i) = l(i, j) = lanes::zeros<Pack<T>>();
      }
    }
    IntVec<T> failed{};
    lanes::matmul(l, u, work);
    const Vec<T> norm = norm_of(work, failed);
    set_identities(work);
    failed |= lanes::solve_triangular(l, work, {true, is_lu});
    failed |= lanes::solve_triangular(u, work, {});
    const Vec<T> result = 1 / (norm * norm_of(work, failed));
    for (int lane = 0; lane < group.count; ++lane) {
      out[group.first + lane] = result[lane];
    }
    hand_on(call, is_lu ? op<"lu_rcond"> : op<"cho_rcond">, group, failed);
  });
}

template <class T>
struct LuCondition : SquareKernel<T, 3> {
  static void run(const Call& call, Batch<LU<const T>>, Batch<Real<T>&> out) {
    reciprocal_conditions<T>(call, true, out);
  }
};

template <class T>
struct CholeskyCondition : SquareKernel<T, 3> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Real<T>&> out) {
    reciprocal_conditions<T>(call, false, out);
  }
};

/// See common::CholeskyUpdate.
template <class T>
struct CholeskyUpdate : SquareKernel<T, 2> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<const T>>,
                  Batch<Matrix<T>>) {
    using P = Pack<T>;
    const Index n = call.extent(0, 0);
    const bool downdate = call.flag(0);
    Scratch scratch(call);
    const auto l = lane_matrix<T>(scratch, n, n);
    const auto x = lane_matrix<T>(scratch, n, 1);
    const Transfer<T> factors(call.view(0), l);
    const Transfer<T> vectors(call.view(1), x);
    const Transfer<T> results(call.view(2), l);
    for_each_group<T>(call, [&](Group group) {
      factors.gather(group);
      vectors.gather(group);
      IntVec<T> failed{};
      for (Index k = 0; k < n; ++k) {
        const Vec<T> old = l(k, k).re;
        const Vec<T> size = magnitude(x(k, 0));
        const Vec<T> pivot =
            square_root(downdate ? (old - size) * (old + size) : old * old + size * size);
        failed |= ~(is_ordinary(pivot) & is_ordinary(old));
        const Vec<T> c = downdate ? pivot / old : old / pivot;
        const P s = x(k, 0) / (downdate ? old : pivot);
        l(k, k) = P(pivot);
        for (Index i = k + 1; i < n; ++i) {
          const P before = lanes::in_registers(l(i, k));
          l(i, k) = downdate ? minus_product(before, conjugated(s), x(i, 0)) / c
                             : plus_product(before * c, conjugated(s), x(i, 0));
          x(i, 0) = minus_product(x(i, 0) * c, s, downdate ? l(i, k) : before);
          l(k, i) = lanes::zeros<P>();
        }
      }
      results.scatter(group);
      hand_on(call, op<"cho_update">, group, failed);
    });
  }
};

}  // namespace

void add_conditions(Registry& registry) {
  const Algorithm norms = stacked("norms of the product and its inverse, in lanes", "2*n^3 + 20*n",
                                  HF_CONDITIONALLY_STABLE);
  registry.add_kernels<LuCondition>(Numbers{}, "hyperfold.lu_rcond", norms);
  registry.add_kernels<CholeskyCondition>(Numbers{}, "hyperfold.cho_rcond", norms);
  registry.add_kernels<CholeskyUpdate>(
      Numbers{}, "hyperfold.cho_update",
      stacked("column rotations in lanes", "2*n^2 + 10*n", HF_CONDITIONALLY_STABLE));
}

}  // namespace simd::stacks
