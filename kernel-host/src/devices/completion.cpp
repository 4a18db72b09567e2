#include "devices/completion.hpp"

#include <thread>

namespace hyperfold::detail {

void DeviceCompletion::precede(const Device& device, void* stream) const {
  // The per-thread default stream has one name in every thread, and yet is many streams.
  const bool same =
      &device == &device_ && stream == stream_ && reinterpret_cast<std::uintptr_t>(stream) != 2;
  if (!ended_ && !same) {
    end_.precede(stream);
  }
}

bool DeviceCompletion::poll(bool block) noexcept {
  std::exception_ptr failure;
  try {
    if (!ended_ && !end_.reached(block)) {
      return false;
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
    // Perhaps only the question failed, and the work goes on.
    ErrorRecord ignored;
    as_status(ignored, [&] { end_.reached(true); });
  }
  const std::lock_guard lock(mutex_);
  if (!ended_) {
    for (MemoryPool::Lease& lease : memory_) {
      if (failure) {
        lease.retire();
      }
    }
    memory_.clear();
    failure_ = failure;
    ended_ = true;
  }
  return true;
}

bool DeviceCompletion::wait(std::optional<std::chrono::milliseconds> limit) noexcept {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!devices_are_inherited() && !poll(!limit)) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (limit && waited >= *limit) {
      return false;
    }
    // An event has no timed wait. Sleeping adds a small share to a wait that is already long.
    waited < 1ms ? std::this_thread::yield() : std::this_thread::sleep_for(50us);
  }
  return true;
}

void DeviceCompletion::throw_any_failure() const {
  if (!ended_) {
    refuse_inherited_devices();
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

}  // namespace hyperfold::detail
