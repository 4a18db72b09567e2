// A call that is like an earlier one skips the shape check and the choice of a kernel. Each case
// makes one call, and then another that differs in one thing, which must not be overlooked.
#include <thread>

#include "support.hpp"

namespace {

int assessments = 0;

/// It declines a call with 13 in any attribute.
template <class T>
struct Copy {
  static void run(const sdk::Call&, sdk::Conjugable<T> x, sdk::RowMajor<T> y) {
    for (Index i = 0; i < y.rows; ++i) {
      for (Index j = 0; j < y.columns; ++j) {
        y(i, j) = x(i, j);
      }
    }
  }

  static sdk::Rejection assess(const sdk::Call& call, hf_assessment&) {
    ++assessments;
    const auto list = call.integers(2);
    return call.integer(0) == 13 || call.real(1) == 13 || std::ranges::count(list, 13) > 0
               ? "unlucky"
               : sdk::accepted;
  }
};

sdk::Registry copying_plugin() {
  sdk::Registry registry = linked_plugin();
  registry.add_contract({"test.copy",
                         {sdk::input("x", HF_MATRIX, "m,n"), sdk::output("y", HF_MATRIX, "m,n")},
                         {sdk::integer_attribute("whole"), sdk::real_attribute("real"),
                          sdk::integers_attribute("list")}});
  registry.add_kernels<Copy>(sdk::Numbers{}, "test.copy");
  return registry;
}

struct Copying {
  sdk::Registry registry = copying_plugin();
  Context context = context_with(registry, {.plugins = {{"operations", "cpu-scalar"}}});
  std::vector<float> values = counting(16);
  std::vector<float> results = std::vector<float>(16);
  Tensor x{values.data(), {2, 2}};
  Tensor y{results.data(), {2, 2}};

  void copy(const Tensor& source, const Tensor& target, const CallOptions& options = {}) const {
    context.execute("test.copy", {source}, {target}, options);
  }

  void refuses(ErrorKind kind, const char* text, const Tensor& source, const Tensor& target,
               const CallOptions& options = {}) const {
    copy(x, y);
    check_error(kind, text, [&] { copy(source, target, options); });
    check_error(kind, text, [&] { copy(source, target, options); });
  }

  std::vector<float> first_results() const { return {results.begin(), results.begin() + 4}; }
};

template <int Mark>
struct Marking {
  static void run(const sdk::Call&, float& out) { out = Mark; }
};

}  // namespace

TEST_CASE_FIXTURE(Copying, "a repeated call is assessed once, and runs on its own memory") {
  assessments = 0;
  for (Index first = 0; first < 12; ++first) {
    copy(Tensor(values.data() + first, {2, 2}), Tensor(results.data() + first, {2, 2}));
    CHECK(results[first + 3] == static_cast<float>(first + 3));
  }
  CHECK(assessments == 1);
}

TEST_CASE_FIXTURE(Copying, "a repeated call's operands are still checked") {
  refuses(ErrorKind::Value, "no data", Tensor(nullptr, DType::Float32, {2, 2}), y);
  refuses(ErrorKind::Value, "no data", x, Tensor(nullptr, DType::Float32, {2, 2}));
  void* const odd = reinterpret_cast<std::byte*>(values.data() + 8) + 2;
  refuses(ErrorKind::Value, "not aligned", Tensor(odd, DType::Float32, {2, 2}), y);
  refuses(ErrorKind::Value, "not aligned", x, Tensor(odd, DType::Float32, {2, 2}));
  refuses(ErrorKind::Value, "read-only", x, Tensor(std::as_const(results).data(), {2, 2}));
  refuses(ErrorKind::Value, "overlaps x", x, Tensor(values.data() + 3, {2, 2}));
  refuses(ErrorKind::Value, "overlaps x", Tensor(results.data() + 3, {2, 2}), y);
  refuses(ErrorKind::Value, "elements overlap", x, Tensor(results.data(), {2, 2}, {1, 1}));
  refuses(ErrorKind::Value, "has shape (3, 2)", x, Tensor(results.data(), {3, 2}));
  refuses(ErrorKind::Value, "2 extents but 3 strides", Tensor(values.data(), {2, 2}, {2, 1, 1}), y);
  refuses(ErrorKind::Type, "is float64", x, Tensor(results.data(), DType::Float64, {2, 2}));
  refuses(ErrorKind::NoKernel, "computes in float16", x, y, {.compute_dtype = DType::Float16});
  Tensor split = x;
  split.imaginary = values.data() + 4;
  refuses(ErrorKind::Type, "imaginary plane", split, y);
  copy(x, y);
  check_error(ErrorKind::Value, "2 outputs", [&] { context.execute("test.copy", {x}, {y, y}); });
  check_error(ErrorKind::Value, "2 inputs", [&] { context.execute("test.copy", {x, x}, {y}); });
}

TEST_CASE_FIXTURE(Copying, "overlap is found below an address too, and interleaving is allowed") {
  const Tensor reversed(values.data() + 7, {2, 2}, {-2, -1});
  copy(reversed, Tensor(values.data(), {2, 2}));
  check_error(ErrorKind::Value, "overlaps x",
              [&] { copy(reversed, Tensor(values.data() + 1, {2, 2})); });
  for (const Index first : {0, 8}) {
    copy(Tensor(values.data() + first, {2, 2}, {4, 2}),
         Tensor(values.data() + first + 1, {2, 2}, {4, 2}));
    CHECK(values[first + 7] == values[first + 6]);
  }
}

TEST_CASE_FIXTURE(Copying, "strides and conjugation tell calls apart") {
  for (int round = 0; round < 2; ++round) {
    copy(x, y);
    CHECK(first_results() == std::vector<float>{0, 1, 2, 3});
    copy(x.transposed(), y);
    CHECK(first_results() == std::vector<float>{0, 2, 1, 3});
    copy(x.transposed(), y.transposed());
    CHECK(first_results() == std::vector<float>{0, 1, 2, 3});

    const std::complex<float> z(1, 2);
    std::complex<float> out;
    copy(Tensor(&z, {1, 1}), Tensor(&out, {1, 1}));
    CHECK(out == z);
    copy(Tensor(&z, {1, 1}).adjoint(), Tensor(&out, {1, 1}));
    CHECK(out == std::conj(z));
  }
}

TEST_CASE_FIXTURE(Copying, "attributes tell calls apart") {
  const std::vector<std::pair<Attribute, Attribute>> pairs{
      {{"whole", Index{12}}, {"whole", Index{13}}},
      {{"real", 12.0}, {"real", 13.0}},
      {{"list", std::vector<Index>{1, 12}}, {"list", std::vector<Index>{1, 13}}},
      {{"list", std::vector<Index>{1}}, {"list", std::vector<Index>{1, 13}}}};
  for (const auto& pair : pairs) {
    copy(x, y, {.attributes = {pair.first}});
    refuses(ErrorKind::NoKernel, "unlucky", x, y, {.attributes = {pair.second}});
  }
}

TEST_CASE_FIXTURE(Copying, "more layouts than a thread keeps, on threads that come and go") {
  values = counting(2000);
  const auto sweep = [&] {
    for (Index step = 0; step < 3000; ++step) {
      const Index stride = step % 2 == 0 ? step / 2 : step % 7;
      copy(Tensor(values.data(), {2, 2}, {stride, 1}), y);
      if (results[3] != static_cast<float>(stride + 1)) {
        FAIL("stride ", stride, " gave ", results[3]);
      }
    }
  };
  sweep();
  std::thread(sweep).join();
  CHECK(results[3] == 2999 % 7 + 1);
}

TEST_CASE("a later context does not inherit an earlier one's kernels") {
  std::array plugins{linked_plugin(), linked_plugin()};
  plugins[0].add_kernel<Marking<0>>("test.mark");
  plugins[1].add_kernel<Marking<1>>("test.mark");
  for (int round = 0; round < 100; ++round) {
    float out = -1;
    context_with(plugins[round % 2], {.plugins = std::vector<std::string>()})
        .execute("test.mark", {}, {Tensor(&out, {})});
    CHECK(out == static_cast<float>(round % 2));
  }
}

TEST_CASE("a kernel may make the very call that it is serving, to any depth") {
  static const Context* shared = nullptr;
  struct CountDown {
    static void run(const sdk::Call& call, const float& depth, float& out) {
      float below = 0;
      if (const float next = depth - 1; next >= 0) {
        shared->execute("test.count_down", {Tensor(&next, {})}, {Tensor(&below, {})});
      }
      // The views must still be this call's.
      out = below + *static_cast<const float*>(call.view(0).data);
    }
  };
  sdk::Registry registry = linked_plugin();
  registry.add_kernel<CountDown>("test.count_down");
  const Context context = context_with(registry);
  shared = &context;
  for (const float depth : {10.0F, 12.0F}) {
    float out = 0;
    context.execute("test.count_down", {Tensor(&depth, {})}, {Tensor(&out, {})});
    CHECK(out == depth * (depth + 1) / 2);
  }
}
