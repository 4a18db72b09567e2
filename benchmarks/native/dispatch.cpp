// What the host adds to a call: the same small kernel, called bare and through a sealed context.
#include <benchmark/benchmark.h>

#include <hyperfold/hyperfold.hpp>
#include <hyperfold/plugin.hpp>

namespace {

using namespace hyperfold;

struct Twice {
  static void run(const sdk::Call&, sdk::Contiguous<const float> x, sdk::Contiguous<float> y) {
    for (Index i = 0; i < x.size; ++i) {
      y[i] = 2 * x[i];
    }
  }
};

void fill(sdk::Registry& registry) {
  registry.add_contract(
      {"bench.twice", {sdk::input("x", HF_VECTOR, "n"), sdk::output("y", HF_VECTOR, "n")}});
  registry.add_kernel<Twice>("bench.twice");
  registry.add_import("bench.twice");
  const sdk::Contract& composed = registry.add_contract(
      {"bench.composed", {sdk::input("x", HF_VECTOR, "n"), sdk::output("y", HF_VECTOR, "n")}});
  sdk::add_composition(registry, composed, {[](sdk::Composer& c) { c.run(0, {c[0], c[1]}); }}, {},
                       {HF_FLOAT32});
}

const hf_plugin& plugin() {
  return *sdk::publish<fill>(
      {sizeof(hf_plugin), HF_ABI_MAJOR, HF_ABI_MINOR, "bench", "1", "bench"});
}

void bare_kernel(benchmark::State& state) {
  float x[8] = {};
  float y[8] = {};
  const hf_view views[] = {{.data = x, .rank = 1, .extents = {8}},
                           {.data = y, .rank = 1, .extents = {8}}};
  const hf_call call{.views = views, .batch_count = 1};
  auto run = plugin().kernels[0].run;
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(run);
    run(&call);
  }
}

Context context_with_plugin() {
  ContextBuilder builder;
  builder.add_plugin(plugin());
  return std::move(builder).build();
}

void dispatch(benchmark::State& state, const char* name) {
  const Context context = context_with_plugin();
  const Operation operation = context.operation(name);
  float x[8] = {};
  float y[8] = {};
  const Tensor inputs[] = {Tensor(x, {8})};
  const Tensor outputs[] = {Tensor(y, {8})};
  const CallOptions options;
  for ([[maybe_unused]] const auto iteration : state) {
    context.execute(operation, inputs, outputs, options);
  }
}

void dispatched_kernel(benchmark::State& state) { dispatch(state, "bench.twice"); }

/// One dispatch, and one nested in it.
void composed_kernel(benchmark::State& state) { dispatch(state, "bench.composed"); }

void planned_kernel(benchmark::State& state) {
  const Context context = context_with_plugin();
  float x[8] = {};
  float y[8] = {};
  const Tensor inputs[] = {Tensor(x, {8})};
  const Tensor outputs[] = {Tensor(y, {8})};
  const Plan plan = context.plan(context.operation("bench.twice"), inputs);
  for ([[maybe_unused]] const auto iteration : state) {
    plan.execute(inputs, outputs);
  }
}

/// No call is like a recent one, so each is resolved afresh.
void dispatched_new_layout(benchmark::State& state) {
  const Context context = context_with_plugin();
  const Operation twice = context.operation("bench.twice");
  float x[8] = {};
  float y[8] = {};
  Tensor inputs[] = {Tensor(x, {1, 8})};
  const Tensor outputs[] = {Tensor(y, {1, 8})};
  const CallOptions options;
  for ([[maybe_unused]] const auto iteration : state) {
    ++inputs[0].strides[0];
    context.execute(twice, inputs, outputs, options);
  }
}

void build_context(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(Context());
  }
}

BENCHMARK(bare_kernel);
BENCHMARK(dispatched_kernel);
BENCHMARK(planned_kernel);
BENCHMARK(composed_kernel);
BENCHMARK(dispatched_new_layout);
BENCHMARK(build_context)->Unit(benchmark::kMicrosecond);

}  // namespace
