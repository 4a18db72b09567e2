#include <hyperfold/context.hpp>

#include "context_state.hpp"
#include "devices/device_work.hpp"

namespace hyperfold {

int Context::cuda_device_count() const { return state_->devices.driver().device_count; }

const GpuPlacement& Context::gpu_placement(int device) const {
  return state_->devices.get(device).placement;
}

void* Context::cuda_stream(int device) const { return state_->devices.get(device).stream(); }

void Context::on_cuda_stream(int device, const std::function<void(void*)>& enqueue) const {
  state_->devices.get_for_running(device);
  detail::DeviceWork work(*state_, device);
  enqueue(work.stream());
  work.finish();
}

void Context::free_idle_cuda_memory() const { state_->devices.free_idle(); }

struct DeviceBuffer::State {
  Context context;
  const GpuPlacement& placement;
  detail::MemoryPool::Lease lease;
};

DeviceBuffer::DeviceBuffer(const Context& context, int device, std::size_t bytes) {
  detail::Device& owner = context.state().devices.get(device);
  state_ = std::make_unique<State>(context, owner.placement, owner.memory.take(bytes));
}

DeviceBuffer::DeviceBuffer(DeviceBuffer&&) noexcept = default;
DeviceBuffer& DeviceBuffer::operator=(DeviceBuffer&&) noexcept = default;
DeviceBuffer::~DeviceBuffer() = default;

void* DeviceBuffer::memory() const { return state_->lease.memory(); }
const GpuPlacement& DeviceBuffer::gpu_placement() const { return state_->placement; }
void DeviceBuffer::mark_shared() { state_->lease.retire(); }

}  // namespace hyperfold
