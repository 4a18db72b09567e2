// The kernels through the C++ API, on exactly sized buffers, which is where the sanitizers see
// them.
#include <random>

#include "support.hpp"

namespace {

std::vector<Context> each_backend() {
  std::vector<Context> contexts;
  const Context everything;
  for (const PluginRecord& record : everything.plugins()) {
    if (record.loaded && record.id.starts_with("cpu-")) {
      // Loaded by its path, it gets every call that it accepts, and cpu-scalar the rest.
      ContextBuilder builder({.cpu_threads = 3, .plugins = {{"operations", "cpu-scalar"}}});
      if (record.id != "cpu-scalar") {
        builder.load_plugin(record.path);
      }
      contexts.push_back(std::move(builder).build());
    }
  }
  return contexts;
}

template <class T>
std::vector<T> random_values(Index count) {
  std::mt19937 generator(count);
  std::vector<T> values(count);
  auto* parts = reinterpret_cast<sdk::Real<T>*>(values.data());
  std::generate_n(parts, count * (sdk::is_complex<T> ? 2 : 1),
                  [&] { return std::uniform_real_distribution<sdk::Real<T>>(-1, 1)(generator); });
  return values;
}

template <class T>
double largest(const std::vector<T>& values) {
  return std::abs(std::ranges::max(values, {}, [](T x) { return std::abs(x); }));
}

}  // namespace

TEST_CASE_TEMPLATE("a solution times the matrix gives the right-hand side", T, float, double,
                   Complex64, Complex128) {
  for (const Context& context : each_backend()) {
    for (const Index n : {1, 2, 7, 9, 17, 33, 65, 150}) {
      for (const Index r : {1, 3, 70}) {
        const auto a = random_values<T>(n * n);
        const auto b = random_values<T>(n * r);
        std::vector<T> x(n * r);
        std::vector<T> residual(n * r);
        const Tensor matrix =
            r == 3 ? Tensor(a.data(), {n, n}).adjoint() : Tensor(a.data(), {n, n});
        context.execute("hyperfold.solve", {matrix, Tensor(b.data(), {n, r})},
                        {Tensor(x.data(), {n, r})});
        context.execute("hyperfold.matmul", {matrix, Tensor(x.data(), {n, r})},
                        {Tensor(residual.data(), {n, r})});
        std::ranges::transform(residual, b, residual.begin(), std::minus());
        CAPTURE(n);
        CHECK(largest(residual) <=
              30.0 * static_cast<double>(n) * sdk::epsilon<T> * largest(a) * largest(x));
      }
    }
  }
}

TEST_CASE("a product goes into an output of any layout") {
  const auto a = counting<double>(6);
  for (const Context& context : each_backend()) {
    for (const Shape& strides : {Shape{2, 1}, Shape{1, 2}, Shape{6, 2}, Shape{-2, -1}}) {
      std::vector<double> memory(20, -1);
      double* c = memory.data() + 5;
      context.execute("hyperfold.matmul", {Tensor(a.data(), {2, 3}), Tensor(a.data(), {3, 2})},
                      {Tensor(c, {2, 2}, strides)});
      CHECK(std::array{c[0], c[strides[1]], c[strides[0]], c[strides[0] + strides[1]]} ==
            std::array{10.0, 13.0, 28.0, 40.0});
      CHECK(std::ranges::count(memory, -1) == 16);
    }
  }
}
