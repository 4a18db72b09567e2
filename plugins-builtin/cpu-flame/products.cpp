#include "backend.hpp"

namespace flame {
namespace {

template <class T>
struct Matmul {
  static void run(const Call& call, Conjugable<T> a, Conjugable<T> b, RowMajor<T> c) {
    if (c.rows == 0 || c.columns == 0 || b.rows() == 0) {
      fill(c, T{});
      return;
    }
    // Row-major C is column-major Cᵀ = Bᵀ Aᵀ.
    Scratch scratch(call);
    const Session session(call);
    const BlasOperand<T> left(call, scratch, b.transposed());
    const BlasOperand<T> right(call, scratch, a.transposed());
    const Index step = depth_per_routine(c.rows * c.columns);
    for (Index k = 0; k < b.rows(); k += step) {
      if (k > 0) {
        call.check_cancelled();
      }
      gemm.call<T>(left.trans, right.trans, c.columns, c.rows, std::min(step, b.rows() - k), T{1},
                   left.at(0, k), left.stride, right.at(k, 0), right.stride, k == 0 ? T{} : T{1},
                   c.data, c.columns);
    }
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_size(call, needs,
                       static_cast<double>(call.extent(0, 0) * call.extent(0, 1)) *
                           static_cast<double>(call.extent(1, 1)));
  }
};

}  // namespace

void add_products(Registry& registry) {
  registry.add_kernels<Matmul>(
      Numbers{}, "hyperfold.matmul",
      {"BLIS gemm", "m*k*n", "0", HF_CONDITIONALLY_STABLE, HF_ORDER_LIBRARY_DEFINED});
  common::add_triangular_solvers<Backend>(registry, "BLIS trsm", HF_ORDER_LIBRARY_DEFINED);
}

}  // namespace flame
