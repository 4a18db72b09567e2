#include <mutex>

#include "support.hpp"

namespace {

/// Divides scalars, fails on zero, and notes the batches that it was given.
struct Quotient {
  static inline std::mutex mutex;
  static inline std::vector<Index> counts;

  static void run(const sdk::Call& call, sdk::Batch<const float&> x, sdk::Batch<const float&> y,
                  sdk::Batch<float&> out) {
    {
      const std::lock_guard lock(mutex);
      counts.push_back(call.batch_count());
    }
    // Backwards, so that the kernel's first failure is not the caller's.
    for (Index item = x.count; item-- > 0;) {
      if (y[item] == 0) {
        sdk::fail_singular(static_cast<Index>(x[item]));
      }
      out[item] = x[item] / y[item];
    }
  }
};

Context quotient_context(Index threads = 1) {
  static sdk::Registry registry = [] {
    sdk::Registry plugin = linked_plugin();
    plugin.add_contract({.operation = "test.quotient",
                         .operands = {sdk::input("x", HF_ARRAY), sdk::input("y", HF_ARRAY),
                                      sdk::output("out", HF_ARRAY)}});
    plugin.add_kernel<Quotient>("test.quotient");
    return plugin;
  }();
  Quotient::counts.clear();
  return context_with(registry, {.cpu_threads = threads});
}

}  // namespace

TEST_CASE("packed axes fold into one call") {
  const auto x = counting(24);
  const float two = 2;
  std::vector<float> out(24);
  quotient_context().execute("test.quotient", {Tensor(x.data(), {2, 1, 3, 4}), Tensor(&two, {})},
                             {Tensor(out.data(), {2, 1, 3, 4})});
  CHECK(Quotient::counts == std::vector<Index>{24});
  CHECK(out[23] == 11.5F);
}

TEST_CASE("axes that cannot fold are looped over, with the longest given to the kernel") {
  const auto x = counting(100);
  const float y[] = {1, 2, 4};
  std::vector<float> out(300);
  quotient_context().execute("test.quotient",
                             {Tensor(&x.back(), {100, 1}, {-1, 0}), Tensor(y, {3})},
                             {Tensor(out.data(), {100, 3})});
  CHECK(Quotient::counts == std::vector<Index>{100, 100, 100});
  for (std::size_t index = 0; index < out.size(); ++index) {
    REQUIRE(out[index] == x[99 - index / 3] / y[index % 3]);
  }
}

TEST_CASE("an empty batch runs no kernel") {
  const float one = 1;
  quotient_context().execute("test.quotient", {Tensor(&one, {0, 3}), Tensor(&one, {1})},
                             {Tensor(nullptr, DType::Float32, {0, 3})});
  CHECK(Quotient::counts.empty());
}

TEST_CASE("the first failure is reported by the caller's index, on any number of threads") {
  const Shape shape{50000, 2, 3};
  const auto x = counting(300000);
  std::vector<float> y(400000, 1);
  const Tensor divisors(y.data(), shape, {8, 4, 1});
  y[30000 * 8 + 4 + 2] = y[30001 * 8] = y[49999 * 8] = 0;
  std::vector<float> out(x.size());
  std::vector<Index> one_thread_counts;
  for (const Index threads : {1, 2, 7}) {
    const Context context = quotient_context(threads);
    const Error error = error_of([&] {
      context.execute("test.quotient", {Tensor(x.data(), shape), divisors},
                      {Tensor(out.data(), shape)});
    });
    CHECK(error.kind() == ErrorKind::Numerical);
    CHECK(error.index() == std::vector<Index>{30000, 1, 2});
    CHECK(error.pivot() == 30000 * 6 + 5);
    CHECK(std::string(error.what())
              .starts_with("test.quotient: in matrix (30000, 1, 2) of the stack"));

    Quotient::counts.clear();
    context.execute("test.quotient", {Tensor(x.data(), shape), divisors},
                    {Tensor(out.data(), shape)}, {.on_failure = OnFailure::FillNan});
    CHECK(std::ranges::count_if(out, [](float value) { return std::isnan(value); }) == 3);
    CHECK(out[30001 * 6 + 1] == x[30001 * 6 + 1]);
    std::ranges::sort(Quotient::counts);
    one_thread_counts = threads == 1 ? Quotient::counts : one_thread_counts;
    CHECK(Quotient::counts == one_thread_counts);
  }
}

TEST_CASE("a kernel that takes one item at a time gets the host's loop") {
  ContextBuilder builder({.cpu_threads = 3});
  builder.load_plugin(TEST_PLUGINS "/none/sample.json");
  const Context context = std::move(builder).build();
  const auto x = counting(400000);
  std::vector<float> y(x.size());
  const Tensor input(x.data(), {100, 1000, 4});
  const Tensor output(y.data(), {100, 1000, 4});
  context.execute("sample.negate", {input}, {output});
  CHECK(std::ranges::equal(x, y, {}, std::negate()));
  CHECK(context.explain(context.operation("sample.negate"), {input}, {output}).threads == 3);
}

TEST_CASE("malformed calls are refused before any kernel runs") {
  const Context context = quotient_context();
  std::vector<float> memory(12, 1);
  const Tensor x(memory.data(), {4});
  const Tensor out(memory.data() + 8, {4});
  const auto refuses = [&](ErrorKind kind, const char* text, const Tensor& y,
                           const Tensor& result) {
    check_error(kind, text, [&] { context.execute("test.quotient", {x, y}, {result}); });
  };
  refuses(ErrorKind::Value, "expected shapes that broadcast", Tensor(memory.data(), {3}), out);
  refuses(ErrorKind::Value, "no negative extent", Tensor(memory.data(), {-4}), out);
  refuses(ErrorKind::Value, "no data", Tensor(nullptr, DType::Float32, {4}), out);
  refuses(ErrorKind::Value, "not aligned",
          Tensor(reinterpret_cast<char*>(memory.data()) + 1, DType::Float32, {4}), out);
  refuses(ErrorKind::Memory, "no memory can hold",
          Tensor(memory.data(), {Index{1} << 40, Index{1} << 40, 1}, {0, 0, 0}), out);
  refuses(ErrorKind::Type, "y is int32", Tensor(memory.data(), DType::Int32, {4}), out);
  refuses(ErrorKind::Type, "out is float16", x, Tensor(memory.data() + 8, DType::Float16, {4}));
  refuses(ErrorKind::Value, "out has shape (2, 2)", x, Tensor(memory.data() + 8, {2, 2}));
  refuses(ErrorKind::Value, "out overlaps x", x, Tensor(memory.data() + 3, {4}));
  refuses(ErrorKind::Value, "elements overlap", x, Tensor(memory.data() + 8, {4}, {0}));
  refuses(ErrorKind::Value, "read-only", x, Tensor(std::as_const(memory).data() + 8, {4}));
  check_error(ErrorKind::Value, "1 inputs; expected 2",
              [&] { context.execute("test.quotient", {x}, {out}); });
  check_error(ErrorKind::Value, "another context",
              [&] { Context().execute(context.operation("test.quotient"), {x, x}, {out}); });
  CHECK(Quotient::counts.empty());
}

TEST_CASE("strides that reach beyond any memory are refused, even where there is no element") {
  const Context context;
  const float x = 0;
  for (const Index columns : {0, 2}) {
    const Tensor wild(&x, {2, 2, 2, columns}, {INT64_MAX, INT64_MIN, 2, 1});
    check_error(ErrorKind::Value, "beyond any memory",
                [&] { context.explain(context.operation("hyperfold.adjoint"), {wild}); });
  }
}
