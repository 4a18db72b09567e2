#include "kernels.hpp"

namespace scalar {
namespace {

template <class T>
struct Matmul {
  static void run(const Call& call, Conjugable<T> a, Conjugable<T> b, Matrix<T> c) {
    const Index rows_per_task =
        std::max<Index>(1, 65536 / std::max<Index>(1, b.rows() * b.columns()));
    call.parallel_ranges(c.rows, rows_per_task, [&](const Call&, Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        fill(c.row(i), T{});
        for (Index k = 0; k < b.rows(); ++k) {
          const T factor = a(i, k);
          for (Index j = 0; j < c.columns; ++j) {
            c(i, j) += multiply(factor, b(k, j));
          }
        }
      }
    });
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    needs.threads = call.extent(0, 0);
    return accepted;
  }
};

}  // namespace

void add_products(Registry& registry) {
  registry.add_kernels<Matmul>(
      Numbers{}, "hyperfold.matmul",
      {"triple loop", "m*k*n", "0", HF_CONDITIONALLY_STABLE, HF_ORDER_SEQUENTIAL});
}

}  // namespace scalar
