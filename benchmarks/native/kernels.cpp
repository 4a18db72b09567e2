// The best bundled kernels, without Python or allocation. Arguments are the size and the threads.
#include <benchmark/benchmark.h>

#include <hyperfold/hyperfold.hpp>
#include <random>

namespace {

using namespace hyperfold;

/// Times an operation of an n×n matrix and an n×columns one.
template <class T>
void measure(benchmark::State& state, const char* name, Index columns, double multiply_adds) {
  const Index n = state.range(0);
  const Context context({.cpu_threads = state.range(1)});
  const Operation operation = context.operation(name);
  std::mt19937 generator(0);
  std::vector<T> a(n * n);
  std::ranges::generate(
      a, [&] { return std::uniform_real_distribution<sdk::Real<T>>(-1, 1)(generator); });
  const std::vector<T> b(a.rbegin(), a.rbegin() + n * columns);
  std::vector<T> c(b.size());
  const Tensor inputs[] = {Tensor(a.data(), {n, n}), Tensor(b.data(), {n, columns})};
  const Tensor outputs[] = {Tensor(c.data(), {n, columns})};
  for ([[maybe_unused]] const auto iteration : state) {
    context.execute(operation, inputs, outputs);
  }
  state.counters["flops"] = {(sdk::is_complex<T> ? 8 : 2) * multiply_adds,
                             benchmark::Counter::kIsIterationInvariantRate};
}

template <class T>
void matmul(benchmark::State& state) {
  measure<T>(state, "hyperfold.matmul", state.range(0), std::pow(state.range(0), 3));
}

template <class T>
void solve(benchmark::State& state) {
  measure<T>(state, "hyperfold.solve", 1, std::pow(state.range(0), 3) / 3);
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgsProduct({{4, 32, 256, 1024}, {1, 2}})
      ->ArgNames({"n", "threads"})
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

BENCHMARK(matmul<float>)->Apply(sizes);
BENCHMARK(matmul<double>)->Apply(sizes);
BENCHMARK(matmul<Complex128>)->Apply(sizes);
BENCHMARK(solve<double>)->Apply(sizes);
BENCHMARK(solve<Complex128>)->Apply(sizes);

}  // namespace
