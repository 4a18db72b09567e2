// The Clifford kernels through the C++ API, on exactly sized buffers, which is where the sanitizers
// see them, and with outputs that are not packed.
#include <cmath>

#include "support.hpp"

namespace {

std::vector<Context> each_plugin() {
  const Context bundled({.plugins = {{"clifford"}}});
  const auto& records = bundled.plugins();
  const auto plain = std::ranges::find(records, "clifford", &PluginRecord::id);
  std::vector<Context> contexts;
  for (const PluginRecord& record : records) {
    if (record.loaded) {
      ContextBuilder builder({.cpu_threads = 2, .plugins = std::vector<std::string>{}});
      builder.load_plugin(plain->path);
      if (record.id != plain->id) {
        builder.load_plugin(record.path);
      }
      contexts.push_back(std::move(builder).build());
    }
  }
  return contexts;
}

using Grades = std::vector<Index>;
constexpr std::array<Index, 5> counts{1, 5, 64, 65, 150};

}  // namespace

TEST_CASE_TEMPLATE("a scalar times a vector goes into an output of any layout", T, float, double) {
  for (const Context& context : each_plugin()) {
    for (const Index n : {1, 2, 3, 4, 5, 9, 17}) {
      const CallOptions options{.attributes = {{"p", n},
                                               {"left_grades", Grades{0}},
                                               {"right_grades", Grades{1}},
                                               {"output_grades", Grades{1}}}};
      for (const Index count : counts) {
        const auto scalars = counting<T>(count);
        const auto vectors = counting<T>(count * n);
        for (const Shape& strides :
             {Shape{n, 1}, Shape{n + 1, 1}, Shape{-n, 1}, Shape{1, count}, Shape{2 * n, 2}}) {
          const Index span = (count - 1) * std::abs(strides[0]) + (n - 1) * strides[1] + 1;
          const Index origin = strides[0] < 0 ? (count - 1) * n : 0;
          std::vector<T> memory(span, -1);
          std::vector<T> expected = memory;
          for (Index i = 0; i < count * n; ++i) {
            expected[origin + i / n * strides[0] + i % n * strides[1]] =
                scalars[i / n] * vectors[i];
          }
          context.execute("clifford.product",
                          {Tensor(scalars.data(), {count, 1}), Tensor(vectors.data(), {count, n})},
                          {Tensor(memory.data() + origin, {count, n}, strides)}, options);
          CAPTURE(n);
          CAPTURE(count);
          CHECK(memory == expected);
        }
      }
    }
  }
}

TEST_CASE_TEMPLATE("the exponential of a plane turns a vector by twice its angle", T, float,
                   double) {
  for (const Context& context : each_plugin()) {
    for (const Index n : {2, 3, 4, 6}) {
      const Index planes = n * (n - 1) / 2;
      for (const Index count : counts) {
        std::vector<T> b(count * planes);
        for (Index item = 0; item < count; ++item) {
          b[item * planes] = static_cast<T>(item) / 4;
        }
        std::vector<T> rotors(count * (1 + planes));
        std::vector<T> e1(n);
        e1[0] = 1;
        std::vector<T> turned(count * n);
        context.execute("clifford.bivector_exp", {Tensor(b.data(), {count, planes})},
                        {Tensor(rotors.data(), {count, 1 + planes})},
                        {.attributes = {{"p", n}, {"output_grades", Grades{0, 2}}}});
        context.execute("clifford.sandwich",
                        {Tensor(rotors.data(), {count, 1 + planes}), Tensor(e1.data(), {n})},
                        {Tensor(turned.data(), {count, n})},
                        {.attributes = {{"p", n},
                                        {"versor_grades", Grades{0, 2}},
                                        {"input_grades", Grades{1}},
                                        {"output_grades", Grades{1}}}});
        for (Index item = 0; item < count; ++item) {
          const double angle = 2.0 * b[item * planes];
          CHECK(std::hypot(turned[item * n] - std::cos(angle),
                           turned[item * n + 1] + std::sin(angle)) <=
                30 * (1 + angle) * sdk::epsilon<T>);
        }
      }
    }
  }
}
