#include "dispatch/choices.hpp"

#include <atomic>

#include "devices/driver.hpp"
#include "dispatch/budget.hpp"

namespace hyperfold::detail {
namespace {

std::atomic<std::uint64_t> last_choices{0};

void release(const Choices::Held& held) {
  const bool is_parents = held.kernel->declared.backend == HF_CUDA && devices_are_inherited();
  if (held.kernel->declared.release != nullptr && !is_parents) {
    held.kernel->release(held.state);
  }
}

}  // namespace

Choices::Choices(const ResourceLimits& budget, std::vector<std::string> preferred)
    : limits(budget), preferred_plugins(std::move(preferred)), serial(++last_choices) {
  check_limits(limits);
}

Choices::~Choices() {
  for (const auto& [key, kernels] : held_) {
    std::ranges::for_each(kernels, release);
  }
}

std::span<const Choices::Held> Choices::find(const Key& key) const {
  const auto found = held_.find(key);
  return found == held_.end() ? std::span<const Held>() : found->second;
}

void Choices::add(const Key& key, Held held) {
  try {
    held_[key].push_back(held);
  } catch (const std::bad_alloc&) {
    release(held);
    throw;
  }
}

void Choices::add_plugin(const std::string& id) {
  if (std::ranges::count(plugins_, id) == 0) {
    plugins_.push_back(id);
  }
}

}  // namespace hyperfold::detail
