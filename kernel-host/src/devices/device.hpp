#pragma once

#include <hyperfold/context.hpp>

#include "devices/driver.hpp"
#include "devices/memory_pool.hpp"

namespace hyperfold::detail {

/// A context's streams and memory on one device.
class Device {
 public:
  Device(const Driver& its_driver, int its_id, const ContextOptions& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  /// The calling thread's stream. It is the same every time, so a framework can be told of it
  /// before the call that will use it.
  void* stream();
  /// Whether the context's external stream belongs to another device.
  bool is_excluded() const { return excluded_; }
  /// Whether this device can copy to and from `peer` directly.
  bool reaches(int peer);

  const Driver& driver;
  const int id;
  const GpuPlacement placement;
  MemoryPool memory;
  MemoryPool staging;
  MemoryPool workspace;

 private:
  std::shared_ptr<void> allocate(std::size_t bytes) const;
  std::shared_ptr<void> allocate_pinned(std::size_t bytes, HostMemoryOptions options) const;

  std::optional<void*> external_stream_;
  bool excluded_ = false;
  std::size_t stream_limit_;
  std::mutex mutex_;
  std::map<std::size_t, void*> streams_;
  std::map<int, bool> peers_;
};

}  // namespace hyperfold::detail
