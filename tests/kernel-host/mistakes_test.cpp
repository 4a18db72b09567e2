// What a C++ caller or a kernel can get wrong, and Python's own checks never let through.
#include "support.hpp"

namespace {

/// Runs a kernel whose body is `body`, with hyperfold.sqrt and an undeclared operation as imports.
void run_kernel(hf_status (*body)(const hf_call*)) {
  const hf_format format{sizeof(hf_format), HF_SCALAR, HF_WRITE, HF_FLOAT32};
  sdk::Registry registry = linked_plugin();
  registry.add_import("hyperfold.sqrt");
  registry.add_import("nobody.declares");
  registry.add_kernel(
      {.operation = "test.body", .formats = &format, .format_count = 1, .run = body}, {});
  float out = 0;
  context_with(registry, {.plugins = {{"operations", "cpu-scalar"}}})
      .execute("test.body", {}, {Tensor(&out, {})});
}

template <std::uint32_t Import, std::uint64_t Views, std::uint64_t Attributes>
hf_status nested(const hf_call* call) {
  float x = 4;
  const hf_view views[]{{.data = &x, .dtype = HF_FLOAT32}, call->views[0]};
  const hf_value attribute{};
  const hf_request request{sizeof(hf_request), Import, views, Views, &attribute, Attributes, 1, 1};
  return call->host->run(call, &request);
}

template <std::uint32_t Rank, hf_location Location>
hf_status converts(const hf_call* call) {
  float x = 4;
  const hf_view source{.data = &x, .dtype = HF_FLOAT32, .location = Location, .rank = Rank};
  return call->host->convert(call, &source, call->views, 1);
}

struct FailsOnNegatives {
  static void run(const sdk::Call&, const float& x, sdk::Split<sdk::Contiguous<float>> out) {
    if (x < 0) {
      sdk::fail_singular(0);
    }
    out.real[0] = x;
    out.imag[0] = -x;
  }
};

}  // namespace

TEST_CASE("a kernel that misuses a service is told how") {
  CHECK_NOTHROW(run_kernel(nested<0, 2, 0>));
  CHECK_NOTHROW(run_kernel(converts<0, HF_PAGEABLE_HOST>));
  check_error(ErrorKind::Backend, "names import 2", [] { run_kernel(nested<2, 2, 0>); });
  check_error(ErrorKind::NoKernel, "in nobody.declares: no loaded plug-in declares it",
              [] { run_kernel(nested<1, 2, 0>); });
  check_error(ErrorKind::Value, "given 1 views; expected 2", [] { run_kernel(nested<0, 1, 0>); });
  check_error(ErrorKind::Value, "given 1 attributes but has 0",
              [] { run_kernel(nested<0, 2, 1>); });
  check_error(ErrorKind::Value, "views of different extents",
              [] { run_kernel(converts<1, HF_PAGEABLE_HOST>); });
  check_error(ErrorKind::Value, "convert device memory",
              [] { run_kernel(converts<0, HF_CUDA_DEVICE>); });
  check_error(ErrorKind::NoKernel, "only a running call on a device", [] {
    run_kernel([](const hf_call* call) {
      void* memory = nullptr;
      return call->host->acquire_scratch(call, HF_CUDA_DEVICE, 8, &memory);
    });
  });
}

TEST_CASE("options out of range are refused") {
  const auto refuses = [](std::string_view text, const ContextOptions& options) {
    check_error(ErrorKind::Value, text, [&] { return Context(options); });
  };
  refuses("parallel_work_threshold is -1", {.parallel_work_threshold = -1});
  refuses("stream_pool_size is 1", {.cuda = {.stream_pool_size = 1}});
  refuses("the CUDA devices are 0, -1", {.cuda = {.devices = {0, -1}}});
  refuses("NUMA node -2", {.cuda = {.host_memory = {.gpu_local_numa_node = -2}}});
  refuses("has device 1, which is not in scope",
          {.cuda = {.devices = {0}, .host_memory_by_device = {{1, {}}}}});
  check_error(ErrorKind::Plugin, "expected the path", [] { ContextBuilder().load_plugin(""); });
}

TEST_CASE("a conversion that cannot be made writes nothing") {
  const Context context;
  const float x[] = {1, 2};
  double y[] = {7, 7};
  const Tensor source(x, {2});
  check_error(ErrorKind::Value, "the target has shape (1,)",
              [&] { context.convert(source, Tensor(y, {1})); });
  check_error(ErrorKind::Value, "overlap nothing",
              [&] { context.convert(source, Tensor(y, {2}, {0})); });
  check_error(ErrorKind::Type, "no known dtype",
              [&] { context.convert(source, Tensor(y, DType::None, {2})); });
  check_error(ErrorKind::NoKernel, "converts float32 to float64",
              [&] { Context({.plugins = {{"operations"}}}).convert(source, Tensor(y, {2})); });
  CHECK((y[0] == 7 && y[1] == 7));
}

TEST_CASE("a contract refuses attributes that mean nothing") {
  const Context context;
  const double a = 1;
  const Tensor matrix(&a, {1, 1});
  const auto refuses = [&](const char* id, Tensors inputs, const Attribute& attribute,
                           std::string_view text) {
    check_error(ErrorKind::Value, text,
                [&] { context.infer(context.operation(id), inputs, {.attributes = {attribute}}); });
  };
  refuses("hyperfold.pinv", {matrix}, {"rcond", std::nan("")}, "rcond is NaN");
  refuses("hyperfold.is_unitary", {matrix}, {"atol", std::nan("")}, "atol is NaN");
  refuses("hyperfold.solve_triangular", {matrix, matrix}, {"trans", Index{3}}, "trans is 3");
  refuses("hyperfold.sum", {matrix}, {"dtype", Index{HF_INT64}}, "dtype is 9");
}

TEST_CASE("a failed item of a split output has NaN in both planes") {
  sdk::Registry registry = linked_plugin();
  registry.add_kernel<FailsOnNegatives>("test.planes");
  const float x[] = {1, -1, 3};
  float real[3] = {};
  float imaginary[3] = {};
  Tensor out(real, DType::Complex64, {3, 1});
  out.imaginary = imaginary;
  context_with(registry).execute("test.planes", {Tensor(x, {3})}, {out},
                                 {.on_failure = OnFailure::FillNan});
  CHECK((real[0] == 1 && imaginary[0] == -1 && real[2] == 3 && imaginary[2] == -3));
  CHECK((std::isnan(real[1]) && std::isnan(imaginary[1])));
}
