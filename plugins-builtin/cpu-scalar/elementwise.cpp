#include "kernels.hpp"

namespace scalar {
namespace {

template <class T>
struct Add {
  static void run(const Call&, const T& x, const T& y, T& out) { out = x + y; }
};

}  // namespace

void add_elementwise(Registry& registry) {
  registry.add_kernels<Add>(Numbers{}, "hyperfold.add",
                            {"scalar loop", "1", "0", HF_BACKWARD_STABLE, HF_ORDER_NOT_APPLICABLE});
}

}  // namespace scalar
