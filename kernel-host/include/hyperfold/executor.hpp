// A Context, with its CUDA options grouped by what they decide.
#pragma once

#include <hyperfold/context.hpp>

namespace hyperfold {

struct GpuSchedulingOptions {
  GpuScheduling policy = GpuScheduling::OutputDevice;
  /// For GpuScheduling::Preferred: a device in the scope. Unset means the first.
  std::optional<int> preferred_device{};
  CrossDevicePolicy cross_device = CrossDevicePolicy::Reject;
};

/// The devices that a context's operands may be on. With none listed, it allows any.
struct ExecutionScope {
  static ExecutionScope cuda_device(int device) { return {{device}}; }
  static ExecutionScope cuda_devices(std::vector<int> devices) { return {std::move(devices)}; }

  std::vector<int> devices{};
};

class BackendExecutor : public Context {
 public:
  using CudaOptions = hyperfold::CudaOptions;
  using ExecutionScope = hyperfold::ExecutionScope;

  /// `scope` and `scheduling` replace the fields of `cuda` that mean the same, if they are given.
  explicit BackendExecutor(const ExecutionScope& scope = {}, CudaOptions cuda = {},
                           const std::optional<GpuSchedulingOptions>& scheduling = {});
};

/// A context for one device.
class CudaContext : public BackendExecutor {
 public:
  using Options = hyperfold::CudaOptions;

  explicit CudaContext(int device = 0, Options options = {})
      : BackendExecutor(ExecutionScope::cuda_device(device), std::move(options)) {}
};

}  // namespace hyperfold
