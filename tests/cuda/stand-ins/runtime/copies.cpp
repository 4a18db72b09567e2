// Copies, fills and pinned host memory.
#include <cstring>
#include <string>

#include "runtime.hpp"

namespace stand_in {
namespace {

constexpr int host = -1;

struct Pinned {
  size_t bytes;
  int64_t queued_copies = 0;
  Devices users = 0;
};

using PinnedRanges = std::map<uintptr_t, Pinned>;
PinnedRanges& pinned = *new PinnedRanges;

uintptr_t address(const void* data) { return reinterpret_cast<uintptr_t>(data); }

PinnedRanges::iterator overlapping(const void* data, size_t bytes) {
  auto range = pinned.lower_bound(address(data) + bytes);
  if (range == pinned.begin()) {
    return pinned.end();
  }
  --range;
  return range->first + range->second.bytes > address(data) ? range : pinned.end();
}

// One side of a copy.
struct End {
  const char* name;
  const void* data;
  int device;

  [[nodiscard]] Devices reach() const { return device == host ? 0 : only(device); }

  void check(size_t bytes) const {
    if (device == host) {
      require_host_memory(name, data, 1);
    } else {
      require_device_memory(name, data, bytes, 1, device);
    }
  }

  // Null for pageable or device memory.
  [[nodiscard]] Pinned* pinning(size_t bytes) const {
    const auto range = overlapping(data, bytes);
    if (range == pinned.end()) {
      return nullptr;
    }
    if (address(data) < range->first ||
        address(data) + bytes > range->first + range->second.bytes) {
      refuse(cudaErrorInvalidValue, "%s is only partly within a pinned range", name);
    }
    return &range->second;
  }
};

void copy(void* target, int target_device, const void* source, int source_device, size_t bytes,
          cudaStream_t stream) {
  const int stream_device = device_of(stream);
  if (bytes == 0) {
    return;
  }
  const End to{"dst", target, target_device};
  const End from{"src", source, source_device};
  to.check(bytes);
  from.check(bytes);
  require(address(target) >= address(source) + bytes || address(source) >= address(target) + bytes,
          "dst and src overlap");
  Pinned* const pinned_target = to.pinning(bytes);
  Pinned* const pinned_source = from.pinning(bytes);

  // The call returns only after a copy into pageable memory, or from host to host.
  const bool blocks = to.device == host && (from.device == host || !pinned_target);
  // A pageable source is staged at once, and may be reused as soon as the call returns.
  std::string staged;
  if (!blocks && from.device == host && !pinned_source) {
    staged.assign(static_cast<const char*>(source), bytes);
  }
  Pinned* const held = blocks ? nullptr : (pinned_target ? pinned_target : pinned_source);
  enqueue(stream, to.reach() | from.reach(), [=, staged = std::move(staged)] {
    if (held) {
      --held->queued_copies;
    }
    // cudaFree waits only for its own device, and this stream may be another's.
    to.check(bytes);
    from.check(bytes);
    std::memcpy(target, staged.empty() ? source : staged.data(), bytes);
  });
  if (held) {
    ++held->queued_copies;
    held->users |= only(stream_device);
  }
  if (blocks) {
    synchronise(stream);
  }
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaHostRegister(void* ptr, size_t size, unsigned int flags) {
  return runtime_call(__func__, Role::allocator, [&] {
    require_host_memory("ptr", ptr, 1);
    require(size > 0, "size must be positive");
    require((flags & ~(cudaHostRegisterPortable | cudaHostRegisterMapped)) == 0,
            "only the portable and mapped flags are simulated");
    if (overlapping(ptr, size) != pinned.end()) {
      refuse(cudaErrorHostMemoryAlreadyRegistered, "part of this range is pinned already");
    }
    pinned.emplace(address(ptr), Pinned{size});
    tally("pinned", 1);
  });
}

cudaError_t cudaHostUnregister(void* ptr) {
  return runtime_call(__func__, Role::infallible, [&] {
    const auto range = pinned.find(address(ptr));
    if (range == pinned.end()) {
      refuse(cudaErrorHostMemoryNotRegistered, "%p is not the start of a pinned range", ptr);
    }
    if (range->second.queued_copies > 0) {
      complain("a queued copy still uses this memory");
      // The caller is about to free it, so run the copy while that is safe.
      for (int device = 0; device < max_devices; ++device) {
        if (range->second.users & only(device)) {
          drain_device(device);
        }
      }
    }
    pinned.erase(range);
    tally("pinned", -1);
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, Role::ordinary, [&] {
    constexpr cudaMemcpyKind kinds[2][2] = {{cudaMemcpyHostToHost, cudaMemcpyHostToDevice},
                                            {cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice}};
    const int to = device_at(dst);
    const int from = device_at(src);
    if (count > 0 && kind != kinds[from != host][to != host]) {
      refuse(
          kind > cudaMemcpyDeviceToDevice ? cudaErrorInvalidMemcpyDirection : cudaErrorInvalidValue,
          "kind is %d, but the copy is from %s to %s memory", kind,
          from == host ? "host" : "device", to == host ? "host" : "device");
    }
    copy(dst, to, src, from, count, stream);
  });
}

// This needs no peer access: without it, the driver goes through the host.
cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice,
                                size_t count, cudaStream_t stream) {
  return runtime_call(__func__, Role::ordinary, [&] {
    require_ordinal(dstDevice);
    require_ordinal(srcDevice);
    copy(dst, dstDevice, src, srcDevice, count, stream);
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return runtime_call(__func__, Role::ordinary, [&] {
    const int device = device_of(stream);
    require_device_memory("devPtr", devPtr, count, 1, device);
    if (count > 0) {
      enqueue(stream, only(device), [=] { std::memset(devPtr, value, count); });
    }
  });
}
