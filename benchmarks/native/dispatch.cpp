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

void dispatched_kernel(benchmark::State& state) {
  ContextBuilder builder;
  builder.add_plugin(plugin());
  const Context context = std::move(builder).build();
  const Operation twice = context.operation("bench.twice");
  float x[8] = {};
  float y[8] = {};
  const Tensor inputs[] = {Tensor(x, {8})};
  const Tensor outputs[] = {Tensor(y, {8})};
  const CallOptions options;
  for ([[maybe_unused]] const auto iteration : state) {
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
BENCHMARK(build_context)->Unit(benchmark::kMicrosecond);

}  // namespace
