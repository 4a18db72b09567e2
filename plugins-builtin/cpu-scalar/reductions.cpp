#include "common/norms.hpp"
#include "kernels.hpp"

namespace scalar {
namespace {

template <class T>
struct Sum {
  static void run(const Call& call, Vector<const T> x, T& out) {
    out = common::pairwise_sum<T>(&call, 0, x.size, [&](Index i) { return x[i]; });
  }
};

template <class T>
struct Inner {
  static void run(const Call& call, Vector<const T> x, Vector<const T> y, T& out) {
    out = common::pairwise_sum<T>(&call, 0, x.size,
                                  [&](Index i) { return multiply(conjugate(x[i]), y[i]); });
  }
};

template <class T>
struct Norm {
  static void run(const Call& call, Vector<const T> x, Real<T>& out) {
    out = common::vector_norm(x, call.real(0), &call);
  }
};

}  // namespace

void add_reductions(Registry& registry) {
  const auto pairwise = [](const char* name) {
    return Algorithm{name, "n", "0", HF_BACKWARD_STABLE, HF_ORDER_PAIRWISE};
  };
  registry.add_kernels<Sum>(Numbers{}, "hyperfold.sum", pairwise("pairwise sum"));
  registry.add_kernels<Inner>(Numbers{}, "hyperfold.inner", pairwise("pairwise sum"));
  registry.add_kernels<Norm>(Numbers{}, "hyperfold.norm", pairwise("scaled pairwise sum"));
}

}  // namespace scalar
