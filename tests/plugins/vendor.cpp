// A vendor's operations, for the tests of Context.function.
#include <hyperfold/plugin.hpp>

using namespace hyperfold::sdk;

namespace {

struct Cube {
  static void run(const Call& call, Vector<const double> x, Vector<double> out) {
    for (Index i = 0; i < x.size; ++i) {
      out[i] = call.real(0) * x[i] * x[i] * x[i];
    }
  }
};

struct RunningSum {
  static void run(const Call&, Vector<const double> x, Vector<double> out) {
    for (Index i = 0; i < x.size; ++i) {
      out[i] = x[i] + (i > 0 ? out[i - 1] : 0);
    }
  }
};

struct Pick {
  static void run(const Call&, Vector<const double> x, const Index& place, double& out) {
    if (place < 0 || place >= x.size) {
      refuse("place is ", place, "; expected an index of x");
    }
    out = x[place];
  }
};

}  // namespace

HYPERFOLD_PLUGIN(registry) {
  const std::vector operands{input("x", HF_VECTOR, "n"), output("out", HF_VECTOR, "n")};
  for (const char* id : {"sample.cube", "sample.cube@2"}) {
    registry.add_contract({id, operands, {real_attribute("lambda", 1)}});
    registry.add_kernel<Cube>(id);
  }
  registry.add_contract({"sample.running_sum", operands});
  registry.add_kernel<RunningSum>("sample.running_sum");
  registry.add_contract(
      {"sample.pick",
       {operands[0], input("place", HF_SCALAR, nullptr, HF_RULE_INT64), output("out", HF_SCALAR)}});
  registry.add_kernel<Pick>("sample.pick");
}
