// What a typed function adds to Context::execute, for one 4 by 4 solve.
#include <benchmark/benchmark.h>

#include <hyperfold/linalg.hpp>

namespace {

using namespace hyperfold;

constexpr std::array<double, 16> matrix{4, 1, 0, 2, 1, 5, 1, 0, 0, 1, 6, 1, 2, 0, 1, 7};
constexpr std::array<double, 4> side{1, 2, 3, 4};

void solve_by_execute(benchmark::State& state) {
  const Context& context = default_context();
  const Operation operation = context.operation("hyperfold.solve");
  std::array<double, 4> x{};
  const Tensor inputs[] = {Tensor(matrix.data(), {4, 4}), Tensor(side.data(), {4})};
  const Tensor outputs[] = {Tensor(x.data(), {4})};
  const CallOptions options;
  for ([[maybe_unused]] const auto iteration : state) {
    context.execute(operation, inputs, outputs, options);
  }
}

void solve_typed_into(benchmark::State& state) {
  std::array<double, 4> x{};
  for ([[maybe_unused]] const auto iteration : state) {
    solve(shaped(matrix, {4, 4}), side, into(x));
  }
}

void solve_typed(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(solve(shaped(matrix, {4, 4}), side));
  }
}

void solve_typed_in_own_context(benchmark::State& state) {
  const Context context;
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(solve(shaped(matrix, {4, 4}), side, {.context = &context}));
  }
}

BENCHMARK(solve_by_execute);
BENCHMARK(solve_typed_into);
BENCHMARK(solve_typed);
BENCHMARK(solve_typed_in_own_context);

}  // namespace
