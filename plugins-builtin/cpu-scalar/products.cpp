#include "backend.hpp"
#include "common/subsystems.hpp"

namespace scalar {
namespace {

template <class T>
struct Matmul {
  static void run(const Call& call, Conjugable<T> a, Conjugable<T> b, Matrix<T> c) {
    Backend::multiply(call, a, b, c);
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
  common::add_subsystems<Backend>(registry);
}

}  // namespace scalar
