#include "devices/devices.hpp"

#include "devices/completion.hpp"

namespace hyperfold::detail {
namespace {

bool in_scope(const CudaOptions& options, int id) {
  return options.devices.empty() || std::ranges::count(options.devices, id) > 0;
}

void check(const CudaHostMemoryOptions& memory) {
  for (const int node : {memory.gpu_local_numa_node, memory.transfer_staging.numa_node,
                         memory.solver_workspace.numa_node}) {
    if (node < unknown_numa_node) {
      fail(ErrorKind::Value, "CUDA host memory asks for NUMA node ", node,
           "; expected a node, or -1 for the device's own");
    }
  }
}

void check(const CudaOptions& options) {
  if (options.stream_pool_size < 2) {
    fail(ErrorKind::Value, "stream_pool_size is ", options.stream_pool_size,
         "; expected 2 or more");
  }
  if (std::ranges::any_of(options.devices, [](int id) { return id < 0; })) {
    fail(ErrorKind::Value, "the CUDA devices are ", join(options.devices), "; expected ids from 0");
  }
  check(options.host_memory);
  for (const auto& [id, memory] : options.host_memory_by_device) {
    if (id < 0 || !in_scope(options, id)) {
      fail(ErrorKind::Value, "host_memory_by_device has device ", id, ", which is not in scope");
    }
    check(memory);
  }
}

}  // namespace

Devices::Devices(const ContextOptions& options, const Catalogue& catalogue)
    : options_(options), plugin_(catalogue.device_plugin()) {
  check(options.cuda);
}

const Driver& Devices::driver() {
  if (plugin_ == nullptr) {
    fail(ErrorKind::NoKernel,
         "no loaded plug-in drives CUDA devices; install hyperfold-runtime-cuda, or copy the "
         "operands to the host");
  }
  refuse_inherited_devices();
  const std::lock_guard lock(mutex_);
  return driver_ ? *driver_ : driver_.emplace(*plugin_);
}

Device& Devices::get(int id) {
  if (!in_scope(options_.cuda, id)) {
    fail(ErrorKind::Backend, "CUDA device ", id, " is outside the context's cuda_devices (",
         join(options_.cuda.devices), ")");
  }
  const Driver& opened = driver();
  if (id < 0 || id >= opened.device_count) {
    fail(ErrorKind::Backend, "there is no CUDA device ", id, "; expected 0 to ",
         opened.device_count - 1);
  }
  const std::lock_guard lock(mutex_);
  return devices_.try_emplace(id, opened, id, options_).first->second;
}

Device& Devices::get_for_running(int id) {
  Device& device = get(id);
  if (device.is_excluded()) {
    fail(ErrorKind::Backend, "the call would run on CUDA device ", id,
         ", but the context's external_stream belongs to another");
  }
  return device;
}

int Devices::choose(int first_input, int first_output) const {
  const CudaOptions& cuda = options_.cuda;
  if (cuda.scheduling == GpuScheduling::Preferred && !cuda.devices.empty()) {
    return cuda.devices.front();
  }
  const bool by_output = cuda.scheduling == GpuScheduling::OutputDevice && first_output >= 0;
  return by_output || first_input < 0 ? first_output : first_input;
}

void Devices::check_operand(int device, int runner) {
  get(device);
  const CrossDevicePolicy policy = options_.cuda.cross_device;
  if (device != runner && policy == CrossDevicePolicy::Reject) {
    fail(ErrorKind::Backend, "the call runs on device ", runner,
         "; move the operand there, or set cross_device to peer_copy or staged_host");
  }
  if (device != runner && policy == CrossDevicePolicy::PeerCopyIfAvailable &&
      !get(runner).reaches(device)) {
    fail(ErrorKind::Backend, "the call runs on device ", runner,
         ", which has no peer access to it; move the operand, or set cross_device to staged_host");
  }
}

void Devices::add_pending(const std::shared_ptr<DeviceCompletion>& completion) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pending_, [](const auto& entry) { return entry.expired(); });
  pending_.push_back(completion);
}

std::vector<std::shared_ptr<DeviceCompletion>> Devices::pending() {
  std::vector<std::shared_ptr<DeviceCompletion>> unfinished;
  const std::lock_guard lock(mutex_);
  for (const auto& entry : pending_) {
    if (auto completion = entry.lock(); completion != nullptr) {
      unfinished.push_back(std::move(completion));
    }
  }
  return unfinished;
}

void Devices::free_idle() {
  refuse_inherited_devices();
  const std::lock_guard lock(mutex_);
  for (auto& [id, device] : devices_) {
    for (MemoryPool* pool : {&device.memory, &device.staging, &device.workspace}) {
      pool->free_idle();
    }
  }
}

}  // namespace hyperfold::detail
