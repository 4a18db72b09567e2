// Products of short vectors, and small transposes, for which an item alone fills no SIMD vector.
#include "kernels.hpp"
#include "stacks/group.hpp"

namespace simd::stacks {
namespace {

/// A kernel whose `Operation::apply(x, y, out)` works on lanes.
template <class Operation>
struct OfVectors {
  template <class T, class Result>
  struct Kernel {
    static constexpr int rank = stack_rank;

    static void run(const Call& call, Batch<Vector<const T>>, Batch<Vector<const T>>,
                    Batch<Result>) {
      const hf_view& result = call.view(2);
      Scratch scratch(call);
      const auto x = lane_matrix<T>(scratch, call.extent(0, 0), 1);
      const auto y = lane_matrix<T>(scratch, call.extent(1, 0), 1);
      const auto out = lane_matrix<T>(scratch, x.rows, result.rank == 2 ? y.rows : 1);
      const Transfer<T> lefts(call.view(0), x);
      const Transfer<T> rights(call.view(1), y);
      const Transfer<T> results(result, out);
      for_each_group<T>(call, [&](Group group) {
        lefts.refresh(group);
        rights.refresh(group);
        Operation::apply(x.data, y.data, out);
        results.scatter(group);
      });
    }

    static Rejection assess(const Call& call, hf_assessment& needs) {
      const Index m = call.extent(0, 0);
      const Index n = call.extent(1, 0);
      return !fills_lanes<T>(call) ? too_few
             : std::min(m, n) == 0 || m * n > most_product_elements
                 ? wrong_size
                 : accept_stack<T>(needs, m * n + m + n);
    }
  };
};

/// Rounded before any sum, so that x times its conjugate is exactly real, and x × x exactly zero.
template <class P>
[[gnu::always_inline]] inline P times(const P& x, const P& y) {
  if constexpr (P::parts == 2) {
    return {rounded(x.re * y.re) - rounded(x.im * y.im),
            rounded(x.re * y.im) + rounded(x.im * y.re)};
  } else {
    return {rounded(x.re * y.re)};
  }
}

struct Outer {
  template <class P>
  static void apply(const P* x, const P* y, const Matrix<P>& out) {
    for (Index i = 0; i < out.rows; ++i) {
      for (Index j = 0; j < out.columns; ++j) {
        out.data[i * out.columns + j] = times(x[i], y[j]);
      }
    }
  }
};

struct Cross {
  template <class P>
  static void apply(const P* x, const P* y, const Matrix<P>& out) {
    unroll<3>([&](int i) {
      out.data[i] = times(x[(i + 1) % 3], y[(i + 2) % 3]) - times(x[(i + 2) % 3], y[(i + 1) % 3]);
    });
  }
};

template <class T>
struct Transpose {
  static constexpr int rank = stack_rank;

  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    Scratch scratch(call);
    const auto a = lane_matrix<T>(scratch, call.extent(0, 0), call.extent(0, 1));
    const Transfer<T> matrices(call.view(0), a);
    const Transfer<T> results(call.view(1), a.transposed());
    for_each_group<T>(call, [&](Group group) {
      matrices.gather(group);
      results.scatter(group);
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Index elements = call.extent(0, 0) * call.extent(0, 1);
    needs.work = streaming_work<T>(2 * elements);
    return !fills_lanes<T>(call) ? too_few
           : elements == 0 || elements > most_product_elements ||
                   std::min(call.extent(0, 0), call.extent(0, 1)) >= vector_length<T>
               ? wrong_size
               : accept_stack<T>(needs, elements);
  }
};

}  // namespace

void add_vector_products(Registry& registry) {
  registry.add_kernels<Transpose>(Numbers{}, "hyperfold.transpose",
                                  common::exact("through lanes", "m*n"));
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<OfVectors<Outer>::Kernel<T, Matrix<T>>>(
        "hyperfold.outer", stacked("products in lanes", "m*n", HF_BACKWARD_STABLE));
    registry.add_kernel<OfVectors<Cross>::Kernel<T, Vector<T>>>(
        "hyperfold.cross", stacked("products in lanes", "6", HF_CONDITIONALLY_STABLE));
  });
}

}  // namespace simd::stacks
