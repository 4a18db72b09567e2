// A kernel that takes over hyperfold.matmul for small matrices, and the plug-in's entry function.
#include <hyperfold/plugin.hpp>

#include "copy.h"

namespace {

using namespace hyperfold::sdk;

constexpr Index largest_side = 16;

/// Leaves larger products to the next kernel.
struct Small {
  static Rejection assess(const Call& call, hf_assessment&) {
    const Index side = std::max({call.extent(0, 0), call.extent(0, 1), call.extent(1, 1)});
    return side <= largest_side ? accepted : "a side is longer than 16";
  }
};

/// c += sign a b.
template <class T>
void accumulate(RowMajor<const T> a, RowMajor<const T> b, T sign, RowMajor<T> c) {
  for (Index i = 0; i < c.rows; ++i) {
    for (Index k = 0; k < a.columns; ++k) {
      const T factor = sign * a(i, k);
      for (Index j = 0; j < c.columns; ++j) {
        c(i, j) += factor * b(k, j);
      }
    }
  }
}

/// The parameters' types say what the kernel wants: here, packed rows.
template <class T>
struct RealProduct : Small {
  static void run(const Call&, RowMajor<const T> a, RowMajor<const T> b, RowMajor<T> c) {
    fill(c, 0);
    accumulate<T>(a, b, 1, c);
  }
};

/// Here, real and imaginary parts in separate planes, though NumPy interleaves them.
template <class T>
struct ComplexProduct : Small {
  static void run(const Call&, Split<RowMajor<const T>> a, Split<RowMajor<const T>> b,
                  Split<RowMajor<T>> c) {
    fill(c.real, 0);
    accumulate<T>(a.real, b.real, 1, c.real);
    accumulate<T>(a.imag, b.imag, -1, c.real);
    fill(c.imag, 0);
    accumulate<T>(a.real, b.imag, 1, c.imag);
    accumulate<T>(a.imag, b.real, 1, c.imag);
  }
};

}  // namespace

HYPERFOLD_PLUGIN(registry) {
  registry.add_contract({"acme.copy@1", {acme_copy_operands[0], acme_copy_operands[1]}});
  registry.add_kernel(acme_copy_kernel, {"memcpy", "n", "0", HF_STABILITY_EXACT});

  const Algorithm product{"small product", "m*k*n", "0", HF_CONDITIONALLY_STABLE,
                          HF_ORDER_SEQUENTIAL};
  registry.add_kernels<RealProduct>(Reals{}, "hyperfold.matmul", product);
  registry.add_kernels<ComplexProduct>(Reals{}, "hyperfold.matmul", product);

#ifdef ACME_CUDA
  registry.backend = HF_CUDA;
  registry.add_kernel(acme_copy_cuda_kernel, {"device copy", "n", "0", HF_STABILITY_EXACT});
#endif
}
