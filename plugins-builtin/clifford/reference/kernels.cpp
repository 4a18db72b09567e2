// Plain kernels, one item at a time: the reference for the tuned ones.
#include "common/declarations.hpp"
#include "exponential/item.hpp"
#include "reference/parts.hpp"
#include "unary.hpp"

namespace clifford {
namespace {

template <class T>
struct ProductKernel {
  struct State : TermTable {
    explicit State(const Call& call) : TermTable(product_request(call.raw().attributes)) {}
  };

  static Rejection assess(const Call& call, hf_assessment& needs) {
    clifford::assess(product_request(call.raw().attributes), needs);
    return accepted;
  }

  static void run(const Call& call, Vector<const T> x, Vector<const T> y, Vector<T> z) {
    multiply(call.state<State>(), x, y, z);
  }
};

template <class T>
struct UnaryKernel {
  using State = UnaryTable;

  static Rejection assess(const Call& call, hf_assessment& needs) {
    clifford::assess(unary_request(call.raw().attributes), needs);
    return accepted;
  }

  static void run(const Call& call, Vector<const T> x, Vector<T> z) {
    call.state<State>().apply(x, z);
  }
};

template <class T>
struct SandwichKernel {
  struct State {
    TermTable inner;
    TermTable outer;

    explicit State(const Call& call) : State(sandwich_request(call.raw().attributes)) {}
    explicit State(const Sandwich& sandwich) : inner(sandwich.inner), outer(sandwich.outer) {}
  };

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Sandwich sandwich = sandwich_request(call.raw().attributes);
    clifford::assess(sandwich, needs);
    needs.scratch_bytes = saturating_product(sandwich.inner.output.lanes(), sizeof(T));
    return accepted;
  }

  static void run(const Call& call, Vector<const T> versor, Vector<const T> x, Vector<T> z) {
    const auto& tables = call.state<State>();
    Scratch scratch(call);
    T* halfway = scratch.array<T>(tables.inner.rows());
    multiply(tables.inner, versor, x, halfway);
    multiply(tables.outer, halfway, versor, z);
  }
};

struct ExponentialNeeds {
  using State = ExponentialTables;

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Exponential exponential = exponential_request(call.raw().attributes);
    clifford::assess(exponential, needs);
    needs.scratch_bytes = saturating_product(exponential.even().lanes(),
                                             ExponentialWork<Wide>::arrays * sizeof(Wide));
    return accepted;
  }
};

template <class T>
struct ExponentialKernel : ExponentialNeeds {
  static void run(const Call& call, Vector<const T> b, Vector<T> z) {
    exponentiate_item<Wanted::Exponential, T>(call, b, {}, z);
  }
};

template <class T>
struct GradientKernel : ExponentialNeeds {
  static void run(const Call& call, Vector<const T> b, Vector<const T> g, Vector<T> db) {
    exponentiate_item<Wanted::Gradient, T>(call, b, g, db);
  }
};

}  // namespace

void add_reference_kernels(Registry& registry) {
  constexpr Types<float, double> reals;
  registry.add_kernels<ProductKernel>(
      reals, "clifford.product",
      {"term table", "i*j", "0", HF_CONDITIONALLY_STABLE, HF_ORDER_SEQUENTIAL, HF_PRECISION_NATIVE,
       "A lane of t terms is within t eps of the sum of their magnitudes."});
  registry.add_kernels<UnaryKernel>(reals, "clifford.unary", common::exact("signed copy", "k"));
  registry.add_kernels<SandwichKernel>(
      reals, "clifford.sandwich",
      {"two term tables", "i*j + i*k", "i*j", HF_CONDITIONALLY_STABLE, HF_ORDER_SEQUENTIAL,
       HF_PRECISION_NATIVE, "Two products, of which the first keeps only the grades needed."});
  registry.add_kernels<ExponentialKernel>(
      reals, "clifford.bivector_exp",
      {"closed form, or scaling and squaring", "i*k + k^2", "7*k", HF_CONDITIONALLY_STABLE,
       HF_ORDER_SEQUENTIAL, HF_PRECISION_WIDENED,
       "In long double. Up to 5 dimensions, and for simple bivectors, from the invariants of b^2; "
       "otherwise a Taylor series with a count of squarings for each item. Beyond the last "
       "rounding the error grows as |b| long double eps, or as |b|^2 where squares of opposite "
       "sign cancel; lanes with a null vector do not count in |b|."});
  registry.add_kernels<GradientKernel>(
      reals, "clifford.bivector_exp_gradient",
      {"derivative of the closed form, or of scaling and squaring", "3*i*k + 3*k^2", "7*k",
       HF_CONDITIONALLY_STABLE, HF_ORDER_SEQUENTIAL, HF_PRECISION_WIDENED,
       "The exponential's method, differentiated exactly, in long double. Beyond the last rounding "
       "the error grows at most as |b|^2 long double eps."});
}

}  // namespace clifford
