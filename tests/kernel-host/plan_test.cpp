#include <atomic>
#include <cmath>
#include <thread>

#include "support.hpp"

namespace {

std::atomic<int> tables_built{0};
std::atomic<int> tables_alive{0};
std::atomic<int> rival_assessments{0};

/// Multiplies by the attribute, which it keeps in a table as long as its operand.
template <class T>
struct Stretch {
  struct State {
    explicit State(const sdk::Call& call)
        : factors(call.extent(0, 0), static_cast<T>(call.integer(0))) {
      ++tables_built;
      ++tables_alive;
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { --tables_alive; }
    std::vector<T> factors;
  };

  static sdk::Rejection assess(const sdk::Call& call, hf_assessment& needs) {
    needs.lanes = call.extent(0, 0);
    needs.pairs = 10 * needs.lanes;
    return call.view(0).strides[0] == 1 ? sdk::accepted : "x has gaps";
  }

  static void run(const sdk::Call& call, sdk::Vector<const T> x, sdk::Vector<T> out) {
    for (Index index = 0; index < x.size; ++index) {
      out[index] = x[index] * call.state<State>().factors[index];
    }
  }
};

struct Untabled {
  static constexpr int rank = -1;
  static sdk::Rejection assess(const sdk::Call& call, hf_assessment&) {
    return call.extent(0, 0) < 100 ? sdk::accepted : "x is too long";
  }
  static void run(const sdk::Call& call, sdk::Vector<const float> x, sdk::Vector<float> out) {
    for (Index index = 0; index < x.size; ++index) {
      out[index] = x[index] * static_cast<float>(call.integer(0));
    }
  }
};

struct Rival : Untabled {
  static constexpr int rank = 1;
  static sdk::Rejection assess(const sdk::Call&, hf_assessment&) {
    ++rival_assessments;
    return "it never serves";
  }
};

void stretch_twice(sdk::Composer& c) {
  const sdk::View half_way = c.temporary({c[0].extents[0]});
  c.run(0, {c[0], half_way}, {sdk::integer_value(2)});
  c.run(0, {half_way, c[1]}, {sdk::integer_value(3)});
}

Context stretching(const ResourceLimits& limits = {}) {
  static sdk::Registry registry = [] {
    sdk::Registry made = linked_plugin();
    const std::vector operands{sdk::input("x", HF_VECTOR, "n"), sdk::output("out", HF_VECTOR, "n")};
    made.add_contract({"test.stretch", operands, {sdk::integer_attribute("factor", 1)}});
    made.add_kernels<Stretch>(sdk::Types<float, double>{}, "test.stretch", {"tabled"});
    made.add_kernel<Untabled>("test.stretch", {"untabled"});
    made.add_kernel<Rival>("test.stretch", {"rival"});
    made.add_import("test.stretch");
    sdk::add_composition(made, made.add_contract({"test.twice", operands}), {stretch_twice},
                         {"two stretches"}, {HF_FLOAT64});
    return made;
  }();
  tables_built = 0;
  return context_with(registry, {.resource_limits = limits});
}

Plan plan_of(const Context& context, const char* operation, DType dtype, Index size,
             const std::optional<ResourceLimits>& limits = {}) {
  CallOptions options;
  if (std::string_view(operation) == "test.stretch") {
    options.attributes = {{"factor", Index{5}}};
  }
  return context.plan(context.operation(operation), {Tensor(nullptr, dtype, {size})}, {}, options,
                      limits);
}

/// Runs the plan on `count` vectors of three, and returns what it multiplied them by.
template <class T>
T factor_of(const Plan& plan, Index count, Index step = 1) {
  std::vector<T> x(count * 3 * step, 1);
  std::vector<T> out(count * 3);
  plan.execute({Tensor(x.data(), {count, 3}, {3 * step, step})}, {Tensor(out.data(), {count, 3})});
  return std::ranges::count(out, out[0]) == count * 3 ? out[0] : -1;
}

}  // namespace

TEST_CASE("a plan prepares once, asks no other kernel, and outlives its context") {
  {
    const Plan plan = plan_of(stretching(), "test.stretch", DType::Float32, 3);
    rival_assessments = 0;
    for (const Index count : {1, 2, 7, 100000}) {
      CHECK(factor_of<float>(plan, count) == 5);
    }
    CHECK(rival_assessments == 0);
    CHECK(tables_built == 1);
    CHECK(tables_alive == 1);
    CHECK(plan.inputs().at(0).shape == Shape{3});
    CHECK(plan.outputs().at(0).dtype == DType::Float32);
    CHECK(plan.infer({Tensor(nullptr, DType::Float32, {9, 3})}).at(0).shape == Shape{9, 3});
    CHECK(plan.warning().empty());
  }
  CHECK(tables_alive == 0);
}

TEST_CASE("a plan packs operands that its kernel declines, and keeps the kernel") {
  const Context context = stretching();
  const Plan plan = plan_of(context, "test.stretch", DType::Float32, 3);
  const Trace trace = context.trace();
  CHECK(factor_of<float>(plan, 4, 2) == 5);
  CHECK(trace.events().at(0).kernel == "tabled");
}

TEST_CASE("a plan refuses operands that differ from its examples") {
  const Plan plan = plan_of(stretching(), "test.stretch", DType::Float32, 3);
  std::vector<float> x(4);
  std::vector<float> out(4, 7);
  check_error(ErrorKind::Value, "test.stretch: x has shape (4,) but the plan is for (..., 3)",
              [&] { plan.execute({Tensor(x.data(), {4})}, {Tensor(out.data(), {4})}); });
  check_error(ErrorKind::Type, "x is float64 but the plan is for float32",
              [&] { factor_of<double>(plan, 1); });
  CHECK(out == std::vector<float>(4, 7));
}

TEST_CASE("a composition's plan owns its children's state, and counts their needs") {
  const Context context = stretching();
  {
    const Plan plan = plan_of(context, "test.twice", DType::Float64, 3);
    CHECK(plan.explanation().lanes == 3);
    CHECK(plan.explanation().pairs == 60);
    CHECK(factor_of<double>(plan, 1) == 6);
    CHECK(factor_of<double>(plan, 50000) == 6);
    CHECK(tables_built == 2);
  }
  CHECK(tables_alive == 0);
  check_error(ErrorKind::ResourceLimit, "60 pairs (max_pairs is 59)",
              [&] { plan_of(context, "test.twice", DType::Float64, 3, {{.max_pairs = 59}}); });
  check_error(ErrorKind::ResourceLimit, "in test.stretch: test (tabled): it needs 3 lanes",
              [&] { plan_of(context, "test.twice", DType::Float64, 3, {{.max_lanes = 2}}); });
  CHECK(tables_built == 2);
}

TEST_CASE("kernels over the limits are skipped before they are prepared") {
  const Context context = stretching({.max_lanes = 2});
  const Plan plan = plan_of(context, "test.stretch", DType::Float32, 3);
  CHECK(plan.explanation().kernel == "untabled");
  CHECK(factor_of<float>(plan, 2) == 5);

  std::vector<float> x(100);
  std::vector<float> out(100);
  const Error error = error_of([&] {
    context.execute("test.stretch", {Tensor(x.data(), {100})}, {Tensor(out.data(), {100})});
  });
  CHECK(error.kind() == ErrorKind::ResourceLimit);
  for (const char* part : {"it never serves", "100 lanes (max_lanes is 2)", "x is too long",
                           "raise the limit in ResourceLimits"}) {
    CHECK(std::string(error.what()).contains(part));
  }
  CHECK(tables_built == 0);
  check_error(ErrorKind::Value, "negative", [] { stretching({.max_pairs = -1}); });
}

TEST_CASE("a plan says which lower threshold it reaches") {
  const Plan plan = plan_of(stretching(), "test.stretch", DType::Float32, 2048);
  CHECK(plan.warning().contains("2048 lanes (warn_lanes is 2048)"));
}

TEST_CASE("a moved plan leaves the first as it was") {
  const Plan single = plan_of(stretching(), "test.stretch", DType::Float32, 3);
  const Plan precise = single.to(DType::Float64);
  CHECK(factor_of<double>(precise, 3) == 5);
  CHECK(factor_of<float>(single, 3) == 5);
  check_error(ErrorKind::Type, "cannot move to int64", [&] { single.to(DType::Int64); });
}

TEST_CASE("a moved plan keeps its plug-in, where a new one would not") {
  struct VendorRoot {
    static void run(const sdk::Call&, const double& x, double& out) { out = std::sqrt(x); }
  };
  sdk::Registry registry = linked_plugin("vendor", "hyperfold");
  registry.add_kernel<VendorRoot>("hyperfold.sqrt");
  const Context context = context_with(registry);
  const Plan single = plan_of(context, "hyperfold.sqrt", DType::Float32, 3);
  CHECK(plan_of(context, "hyperfold.sqrt", DType::Float64, 3).explanation().plugin == "vendor");
  CHECK(single.to(DType::Float64).explanation().plugin == single.explanation().plugin);
}

TEST_CASE("threads share a plan") {
  const Plan plan = plan_of(stretching(), "test.twice", DType::Float64, 3);
  std::atomic<int> wrong{0};
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (Index thread = 1; thread <= 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (Index count = 1; count < 50; ++count) {
          wrong += factor_of<double>(plan, thread * count) == 6 ? 0 : 1;
        }
      });
    }
  }
  CHECK(wrong == 0);
}
