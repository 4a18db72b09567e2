#include <cstring>
#include <hyperfold/placement.hpp>

#include "message.hpp"
#include "platform/platform.hpp"

namespace hyperfold {
namespace {

constexpr std::align_val_t buffer_alignment{64};

}  // namespace

HostBuffer::HostBuffer(std::size_t bytes, HostMemoryOptions options)
    : HostPlacement(options.numa_node, unknown_numa_node), memory_(nullptr, {0}) {
  if (options.numa_node < unknown_numa_node) {
    detail::fail(ErrorKind::Value, "numa_node is ", options.numa_node,
                 "; expected a node, or -1 for none");
  }
  if (bytes > PTRDIFF_MAX) {
    throw std::bad_alloc();  // Aligned `new` would round it up past zero, and succeed.
  }
  bytes = std::max<std::size_t>(bytes, 1);
  if (options.numa_node != unknown_numa_node) {
    std::string fault;
    if (void* placed = platform::map_on_node(bytes, options.numa_node, fault); placed != nullptr) {
      memory_ = {placed, {bytes}};
      HostPlacement::operator=({options.numa_node, options.numa_node});
      return;
    }
    if (options.policy == HostNumaAllocationPolicy::Strict) {
      detail::fail(ErrorKind::Backend, "strict placement on NUMA node ", options.numa_node,
                   " failed: ", fault);
    }
  }
  memory_.reset(::operator new(bytes, buffer_alignment));
  std::memset(memory_.get(), 0, bytes);
}

void HostBuffer::Release::operator()(void* memory) const {
  if (mapped_bytes > 0) {
    platform::unmap_pages(memory, mapped_bytes);
  } else {
    ::operator delete(memory, buffer_alignment);
  }
}

}  // namespace hyperfold
