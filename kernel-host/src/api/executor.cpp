#include <hyperfold/executor.hpp>

#include "message.hpp"

namespace hyperfold {
namespace {

CudaOptions merged_options(const ExecutionScope& scope, CudaOptions cuda,
                           const std::optional<GpuSchedulingOptions>& scheduling) {
  if (!scope.devices.empty()) {
    cuda.devices = scope.devices;
  }
  if (!scheduling) {
    return cuda;
  }
  cuda.scheduling = scheduling->policy;
  cuda.cross_device = scheduling->cross_device;
  if (const std::optional<int> preferred = scheduling->preferred_device) {
    const auto found = std::ranges::find(cuda.devices, *preferred);
    if (found == cuda.devices.end()) {
      detail::fail(ErrorKind::Value, "preferred_device is ", *preferred,
                   "; expected a device that the scope lists");
    }
    std::rotate(cuda.devices.begin(), found, found + 1);
  }
  return cuda;
}

}  // namespace

BackendExecutor::BackendExecutor(const ExecutionScope& scope, CudaOptions cuda,
                                 const std::optional<GpuSchedulingOptions>& scheduling)
    : Context({.cuda = merged_options(scope, std::move(cuda), scheduling)}) {}

}  // namespace hyperfold
