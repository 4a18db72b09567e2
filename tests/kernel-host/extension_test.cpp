#include "support.hpp"

namespace {

using enum OperandRole;
using enum OperandAccess;

using X = CpuDenseRealVectorArg<float, Input0, Read>;
using Y = CpuDenseRealVectorArg<float, Output, Write>;

OperationSpec vector_map(const char* id) {
  return {id,
          {{Input0, Read, OperandKind::Vector, "n"}, {Output, Write, OperandKind::Vector, "n"}}};
}

void reverse(X::View x, Y::View y) { std::ranges::reverse_copy(x, y.begin()); }

template <class Callback>
Context context_of(Callback callback, ContextOptions options = {}) {
  ContextBuilder builder(std::move(options));
  builder.extension("acme")
      .register_operation(vector_map("acme.map"))
      .register_cpu_kernel<X, Y>("acme.map", BackendKind::CpuScalar, std::move(callback));
  return std::move(builder).build();
}

static_assert(input_role(2) == Input2 && output_role(0) == Output && Output == Output0);
static_assert(static_cast<std::uint32_t>(input_role(0x7fffffff)) == 0x7fffffff);
static_assert(static_cast<std::uint32_t>(output_role(5)) == 0x80000005);

}  // namespace

TEST_CASE("acme.copy registers under the capitalised names") {
  using Input = Hyperfold::CpuDenseRealVectorArg<float, Hyperfold::OperandRole::Input0,
                                                 Hyperfold::OperandAccess::Read>;
  using Output = Hyperfold::CpuDenseRealVectorArg<float, Hyperfold::OperandRole::Output,
                                                  Hyperfold::OperandAccess::Write>;

  const Hyperfold::OperationId copy{"acme.copy", 1};
  Hyperfold::HyperfoldContextBuilder builder;
  auto acme = builder.extension("acme");
  acme.register_operation({copy,
                           {{Hyperfold::OperandRole::Input0, Hyperfold::OperandAccess::Read,
                             Hyperfold::OperandKind::Vector},
                            {Hyperfold::OperandRole::Output, Hyperfold::OperandAccess::Write,
                             Hyperfold::OperandKind::Vector}}});
  acme.register_cpu_kernel<Input, Output>(
      copy, Hyperfold::BackendKind::CpuScalar, [](Input::View input, Output::View output) {
        std::copy(input.data(), input.data() + input.size(), output.data());
      });

  Hyperfold::HyperfoldContext context = std::move(builder).build();

  const std::vector<float> x = counting(5);
  std::vector<float> y(5);
  context.execute(copy, {Tensor(x.data(), {5})}, {Tensor(y.data(), {5})});
  CHECK(y == x);
}

TEST_CASE("a typed kernel gets shape checks, batches and strided operands") {
  const Context context = context_of(reverse, {.cpu_threads = 3, .parallel_work_threshold = 0});
  const std::vector<float> x = counting(3000);
  std::vector<float> y(3000);
  context.execute("acme.map", {Tensor(x.data(), {3, 1000}).transposed()},
                  {Tensor(y.data(), {1000, 3})});
  for (Index i = 0; i < 3000; ++i) {
    REQUIRE(y[i] == x[(2 - i % 3) * 1000 + i / 3]);
  }
  check_error(ErrorKind::Value, "acme.map", [&] {
    context.execute("acme.map", {Tensor(x.data(), {4})}, {Tensor(y.data(), {3})});
  });
}

TEST_CASE("typed arguments cover matrices, scalars, complex numbers and read-write outputs") {
  using A = CpuDenseComplexMatrixArg<double, Input0, Read, MatrixLayout::ColumnMajor>;
  using Scale = CpuScalarArg<double, Input1, Read>;
  using Column = CpuDenseComplexVectorArg<double, Output0, Write>;
  using Total = CpuScalarArg<double, Output1, ReadWrite>;
  ContextBuilder builder;
  builder.extension("acme")
      .register_operation({"acme.first_column",
                           {{Input0, Read, OperandKind::Matrix, "m,n"},
                            {Input1, Read, OperandKind::Scalar},
                            {Output0, Write, OperandKind::Vector, "m"},
                            {Output1, ReadWrite, OperandKind::Scalar}}})
      .register_cpu_kernel<A, Scale, Column, Total>(
          "acme.first_column", BackendKind::CpuScalar,
          [](A::View a, Scale::View scale, Column::View column, Total::View total) {
            std::copy_n(a.data, a.rows, column.begin());
            total += scale;
          });

  // Row-major and split, so neither is what the kernel asked for.
  const double real[] = {1, 2, 3, 4};
  double imaginary[] = {5, 6, 7, 8};
  Tensor a(real, {2, 2});
  a.dtype = DType::Complex128;
  a.imaginary = imaginary;
  const double scale = 2;
  double total = 40;
  HostVector<Complex128> column(2);
  std::move(builder).build().execute("acme.first_column", {a, Tensor(&scale, {})},
                                     {column, Tensor(&total, {})});
  CHECK(column[0] == Complex128(1, 5));
  CHECK(column[1] == Complex128(3, 7));
  CHECK(total == 42);
}

TEST_CASE("a SIMD kernel comes before a scalar one, and each dtype finds its own") {
  using WideX = CpuDenseRealVectorArg<double, Input0, Read>;
  using WideY = CpuDenseRealVectorArg<double, Output, Write>;
  const auto writes = [](float mark) { return [mark](auto, auto y) { y[0] = mark; }; };
  ContextBuilder builder;
  builder.extension("acme")
      .register_operation(vector_map("acme.map"))
      .register_cpu_kernel<X, Y>("acme.map", BackendKind::CpuScalar, writes(1))
      .register_cpu_kernel<X, Y>("acme.map", BackendKind::CpuSimd, writes(2))
      .register_cpu_kernel<WideX, WideY>("acme.map", BackendKind::CpuScalar, writes(3));
  const Context context = std::move(builder).build();
  HostVector<float> narrow(1);
  HostVector<double> wide(1);
  context.execute("acme.map", {HostVector<float>(1)}, {narrow});
  context.execute("acme.map", {HostVector<double>(1)}, {wide});
  CHECK(narrow[0] == 2);
  CHECK(wide[0] == 3);
}

TEST_CASE("what a typed kernel throws becomes the call's error") {
  const auto run = [](const auto& thrown) {
    context_of([thrown](X::View, Y::View) {
      throw thrown;
    }).execute("acme.map", {HostVector<float>(2)}, {HostVector<float>(2)});
  };
  check_error(ErrorKind::Value, "too short", [&] { run(std::invalid_argument("too short")); });
  check_error(ErrorKind::Backend, "acme.map: no luck", [&] { run(std::runtime_error("no luck")); });
  check_error(ErrorKind::Backend, "unknown exception", [&] { run(7); });
  check_error(ErrorKind::Type, "wrong", [&] { run(Error(ErrorKind::Type, "wrong")); });
  check_error(ErrorKind::Backend, "absent",
              [&] { run(Error(ErrorKind::UnknownOperation, "absent")); });
}

TEST_CASE("a callback may be move-only, and lives as long as the context") {
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> watcher = token;
  {
    const Context context =
        context_of([token = std::move(token), only = std::unique_ptr<int>()](X::View, Y::View) {});
    CHECK_FALSE(watcher.expired());
  }
  CHECK(watcher.expired());
}

TEST_CASE("a refused registration changes nothing") {
  ContextBuilder builder({.plugins = {{"operations"}}});
  ExtensionRegistrar acme = builder.extension("acme");
  acme.register_operation(vector_map("acme.map"));
  acme.register_cpu_kernel<X, Y>("acme.map", BackendKind::CpuScalar, reverse);

  constexpr OperandKind vector = OperandKind::Vector;
  const std::pair<OperationSpec, const char*> operations[] = {
      {vector_map("acme.map"), "duplicate contract"},
      {vector_map("other.map"), "outside its namespace"},
      {vector_map("acmeplus.map"), "outside its namespace"},
      {{"acme.bad", {}}, "no output"},
      {{"acme.bad", {{Input0, Read, vector}}}, "no output"},
      {{"acme.bad", {{Output, Write, vector}, {Input0, Read, vector}}}, "inputs come first"},
      {{"acme.bad", {{Input1, Read, vector}, {Output, Write, vector}}}, "wrong role"},
      {{"acme.bad", {{Input0, Write, vector}}}, "wrong role"},
      {{"acme.bad", {{Output, Write, vector}, {Output, Write, vector}}}, "wrong role"},
      {{"acme.bad", {{Output, Write, vector, "m,n"}}}, "names 2 axes"},
  };
  for (const auto& refused : operations) {
    check_error(ErrorKind::Value, refused.second, [&] { acme.register_operation(refused.first); });
  }

  const auto refuses = [&]<class... Arguments>(const char* id, BackendKind backend,
                                               const char* cause, Arguments...) {
    check_error(ErrorKind::Value, cause,
                [&] { acme.register_cpu_kernel<Arguments...>(id, backend, [](auto...) {}); });
  };
  refuses("acme.map", BackendKind::CpuScalar, "duplicate kernel", X{}, Y{});
  refuses("acme.map", BackendKind::Cuda, "CpuScalar or CpuSimd", X{}, Y{});
  refuses("acme.map@2", BackendKind::CpuSimd, "not registered", X{}, Y{});
  refuses("hyperfold.sqrt", BackendKind::CpuSimd, "not registered", X{}, Y{});
  refuses("acme.map", BackendKind::CpuSimd, "wrong role", Y{}, X{});
  refuses("acme.map", BackendKind::CpuSimd, "has 1 formats", X{});
  refuses("acme.map", BackendKind::CpuSimd, "HF_MATRIX and HF_WRITE; expected HF_VECTOR", X{},
          CpuDenseRealMatrixArg<float, Output, Write>{});

  const std::size_t records = builder.plugins().size();
  check_error(ErrorKind::Value, "malformed", [&] { builder.extension("no spaces"); });
  check_error(ErrorKind::Value, "overlaps", [&] { builder.extension("hyperfold"); });
  check_error(ErrorKind::Value, "overlaps", [&] { builder.extension("acme.inner"); });
  CHECK(builder.plugins().size() == records);

  builder.extension("acme").register_operation(vector_map("acme.bad"));
  const Context context = std::move(builder).build();
  CHECK(context.describe("acme.map").implementations.size() == 1);
  CHECK(context.describe("acme.bad").implementations.empty());
  check_error(ErrorKind::Value, "sealed",
              [&] { acme.register_operation(vector_map("acme.late")); });
}

TEST_CASE("operation ids and roles are validated") {
  CHECK(OperationId("acme.copy") == OperationId("acme.copy", 1));
  CHECK(OperationId("acme.copy@4294967295").canonical() == "acme.copy@4294967295");
  for (const char* text : {"", "copy", "acme.", ".copy", "acme..copy", "acme.1st", "acme.copy@0",
                           "acme.copy@", "acme.copy@-1", "acme.copy@1x", "acme.copy@4294967296"}) {
    check_error(ErrorKind::Value, "operation id", [&] { OperationId{text}; });
  }
  CHECK_THROWS_AS(input_role(0x80000000), std::out_of_range);
  CHECK_THROWS_AS(output_role(-1), std::out_of_range);
}
