// The C++ API on the stand-ins' three devices.
#include <control.h>
#include <cuda_runtime_api.h>

#include "platform/platform.hpp"
#include "support.hpp"

namespace {

template <class T>
struct OnDevice {
  OnDevice(const Context& its_context, int device, const std::vector<T>& values)
      : context(its_context),
        buffer(context, device, values.size() * sizeof(T)),
        tensor(Tensor(static_cast<T*>(buffer.memory()), {std::ssize(values)}).on_device(device)) {
    context.convert(Tensor(values.data(), tensor.shape), tensor);
  }

  std::vector<T> values() const {
    std::vector<T> copy(tensor.size());
    context.convert(tensor, Tensor(copy.data(), tensor.shape));
    return copy;
  }

  Context context;
  DeviceBuffer buffer;
  Tensor tensor;
};

/// At the end of a test, nothing is left and nothing has been misused.
struct Tidy {
  ~Tidy() {
    CHECK(std::string(stand_in_take_violations()).empty());
    for (const char* what : {"allocations", "pinned", "streams", "events", "handles", "pending"}) {
      CHECK_MESSAGE(stand_in_count(what) == 0, std::string(what));
    }
  }
};

}  // namespace

TEST_CASE_FIXTURE(Tidy, "replacing an execution waits, and one may outlive its context") {
  const auto values = counting(3);
  std::optional<Context> context(std::in_place);
  const OnDevice x(*context, 1, values);
  const OnDevice y(*context, 1, values);
  CHECK(x.buffer.gpu_id() == 1);
  context.emplace();
  Execution execution = context->submit("hyperfold.add", {x.tensor, x.tensor}, {y.tensor});
  context.reset();
  CHECK(stand_in_count("pending") == 1);
  execution = Execution();
  CHECK(stand_in_count("pending") == 0);
  CHECK(y.values() == std::vector<float>{0, 2, 4});
}

TEST_CASE_FIXTURE(Tidy, "a conversion changes dtype, strides and planes on the way") {
  const Context context;
  const OnDevice z(context, 0, std::vector<Complex64>{{1, 2}, {3, 4}});
  std::vector<double> planes(6, -1);
  Tensor split(planes.data(), DType::Complex128, {2});
  split.imaginary = planes.data() + 3;
  split.strides = {2};
  Tensor conjugated = z.tensor;
  conjugated.conjugated = true;
  context.convert(conjugated, split);
  CHECK(planes == std::vector<double>{1, -1, 3, -2, -1, -4});
  context.convert(split, z.tensor);
  CHECK(z.values() == std::vector<Complex64>{{1, -2}, {3, -4}});
}

TEST_CASE_FIXTURE(Tidy, "only a literal may come from the host") {
  const Context context;
  const OnDevice x(context, 0, counting(2));
  const OnDevice y(context, 0, counting(2));
  const float five = 5;
  Tensor number(&five, {});
  check_error(ErrorKind::NoKernel, "y is on the host",
              [&] { context.execute("hyperfold.add", {x.tensor, number}, {y.tensor}); });
  number.literal = true;
  context.execute("hyperfold.add", {x.tensor, number}, {y.tensor});
  CHECK(y.values() == std::vector<float>{5, 6});
  CHECK(context.explain(context.operation("hyperfold.add"), {x.tensor, number}).cuda_device == 0);

  Tensor misaligned(static_cast<float*>(x.tensor.data) + 1, DType::Complex64, {});
  check_error(ErrorKind::Value, "not aligned", [&] {
    context.explain(context.operation("hyperfold.sqrt"), {misaligned.on_device(0)});
  });
}

TEST_CASE_FIXTURE(Tidy, "pinned memory follows the device's node unless it is told otherwise") {
  constexpr auto strict = HostNumaAllocationPolicy::Strict;
  CudaOptions options{.devices = {0, 1, 2},
                      .host_memory = {.gpu_local_numa_node = 901, .solver_workspace = {902}},
                      .host_memory_by_device = {{1, {903, {unknown_numa_node, strict}}}, {2, {}}}};
  const Context context({.cuda = options});
  const auto nodes = [](const GpuPlacement& placement) {
    return std::array{placement.numa_node, placement.transfer_staging.numa_node,
                      placement.solver_workspace.numa_node};
  };
  CHECK(nodes(context.gpu_placement(0)) == std::array{901, 901, 902});
  CHECK(nodes(context.gpu_placement(1)) == std::array{903, 903, 903});
  const GpuPlacement& discovered = context.gpu_placement(2);
  CHECK(discovered.numa_node == platform::pci_numa_node("/", discovered.pci_bus_id));
  CHECK(nodes(Context({.numa_policy = PlacementPolicy::Disabled, .cuda = options})
                  .gpu_placement(0)) == std::array{901, -1, 902});

  // No machine has those nodes, so only the fallback policy can stage a copy.
  CHECK(OnDevice(context, 0, counting(2)).values() == counting(2));
  check_error(ErrorKind::Backend, "NUMA node 903", [&] { OnDevice(context, 1, counting(2)); });

  options.devices = {0, 1};
  check_error(ErrorKind::Value, "device 2, which is not in scope",
              [&] { Context({.cuda = options}); });
}

TEST_CASE("a device's node is read from the PCI topology") {
  const TemporaryFolder root;
  root.write("sys/bus/pci/devices/0000:a0:00.0/numa_node", "1\n");
  root.write("sys/bus/pci/devices/0000:a1:00.0/numa_node", "-1\n");
  CHECK(platform::pci_numa_node(root.path, "0000:A0:00.0") == 1);
  CHECK(platform::pci_numa_node(root.path, "0000:A1:00.0") == unknown_numa_node);
  CHECK(platform::pci_numa_node(root.path, "0000:A2:00.0") == unknown_numa_node);
}

TEST_CASE_FIXTURE(Tidy, "a pool keeps no more idle memory than its limit") {
  const Context context({.cuda = {.idle_bytes = 3 << 20}});
  {
    std::vector<DeviceBuffer> buffers;
    for (const int megabytes : {1, 1, 2, 2, 4}) {
      buffers.emplace_back(context, 0, megabytes << 20);
    }
  }
  CHECK(stand_in_count("bytes") > 0);
  CHECK(stand_in_count("bytes") <= 3 << 20);
}

TEST_CASE_FIXTURE(Tidy, "an executor is a context with its scope and scheduling") {
  using Scope = BackendExecutor::ExecutionScope;
  const BackendExecutor executor(
      Scope::cuda_devices({0, 1, 1}), {.host_memory_by_device = {{1, {903}}}},
      GpuSchedulingOptions{GpuScheduling::Preferred, 1, CrossDevicePolicy::StagedHostCopy});
  CHECK(executor.gpu_placement(1).numa_node == 903);
  const OnDevice x(executor, 0, counting(2));
  CHECK(executor.explain(executor.operation("hyperfold.sqrt"), {x.tensor}).cuda_device == 1);
  check_error(ErrorKind::Value, "preferred_device is 2", [] {
    BackendExecutor(Scope::cuda_device(0), {}, GpuSchedulingOptions{.preferred_device = 2});
  });
  CudaContext::Options options;
  options.host_memory.gpu_local_numa_node = 901;
  CHECK(CudaContext(2, options).gpu_placement(2).numa_node == 901);
}

TEST_CASE_FIXTURE(Tidy, "a typed CUDA kernel gets the stream and device addresses") {
  using X = CudaDenseRealVectorArg<float, OperandRole::Input0, OperandAccess::Read>;
  using Last = CudaScalarArg<float, OperandRole::Output, OperandAccess::Write>;
  ContextBuilder builder;
  builder.extension("app")
      .register_operation({"app.last",
                           {{OperandRole::Input0, OperandAccess::Read, OperandKind::Vector},
                            {OperandRole::Output, OperandAccess::Write, OperandKind::Scalar}}})
      .register_cuda_kernel<X, Last>("app.last", [](void* stream, X::View x, Last::View last) {
        CHECK(cudaMemcpyAsync(last, x.data() + x.size() - 1, sizeof(float),
                              cudaMemcpyDeviceToDevice,
                              static_cast<cudaStream_t>(stream)) == cudaSuccess);
      });
  const Context context = std::move(builder).build();
  const OnDevice x(context, 1, counting(6));
  const OnDevice y(context, 1, counting(2));
  context.execute("app.last", {Tensor(x.tensor.data, DType::Float32, {2, 3}).on_device(1)},
                  {y.tensor});
  CHECK(y.values() == std::vector<float>{2, 5});
}
