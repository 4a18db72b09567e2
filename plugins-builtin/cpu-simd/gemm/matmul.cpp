#include "backend.hpp"
#include "common/subsystems.hpp"

namespace simd {
namespace {

template <class T>
struct Matmul {
  static void run(const Call& call, Conjugable<T> a, Conjugable<T> b, Matrix<T> c) {
    gemm(call, Update::Assign, a, b, c);
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const double work = static_cast<double>(call.extent(0, 0) * call.extent(0, 1)) *
                        static_cast<double>(call.extent(1, 1));
    assess_blocked<T>(call, needs, work, 0);
    // With a vector, reading the matrix takes longer than the arithmetic.
    const Index read = call.extent(0, 1) * std::max(call.extent(0, 0), call.extent(1, 1));
    needs.work = std::max(work, streaming_work<T>(read));
    needs.threads =
        std::max(needs.threads, std::min(call.threads(), read * Index{sizeof(T)} / task_bytes));
    return accepted;
  }
};

}  // namespace

void add_products(Registry& registry) {
  common::add_subsystems<Backend>(registry);
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<Matmul<T>>(
        "hyperfold.matmul",
        {"packed GEMM",
         "m*k*n",
         "1",
         HF_CONDITIONALLY_STABLE,
         HF_ORDER_SEQUENTIAL,
         HF_PRECISION_NATIVE,
         "Sums run in order within each block of the inner dimension. Small products are not "
         "packed.",
         {parameter("tile_rows", tile_rows<T>, "Rows of the register tile."),
          parameter("tile_columns", tile_columns<T>, "Columns of the register tile."),
          parameter("block_depth", block_depth<T>, "The longest block of the inner dimension.")}});
  });
}

}  // namespace simd
