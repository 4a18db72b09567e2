#include <hyperfold/execution.hpp>

#include "devices/completion.hpp"
#include "platform/platform.hpp"

namespace hyperfold {

Execution::Execution(std::shared_future<void> finished)
    : finished_(std::move(finished)), generation_(platform::fork_generation()) {}

Execution::Execution(std::shared_ptr<detail::DeviceCompletion> enqueued)
    : enqueued_(std::move(enqueued)) {}

Execution& Execution::operator=(Execution&& other) noexcept {
  finish();
  finished_ = std::move(other.finished_);
  enqueued_ = std::move(other.enqueued_);
  generation_ = other.generation_;
  return *this;
}

Execution::~Execution() { finish(); }

bool Execution::is_orphaned() const {
  return generation_ != platform::fork_generation() &&
         finished_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

bool Execution::wait_for(std::chrono::milliseconds limit) const {
  // The clock counts nanoseconds, and an extreme limit would overflow it.
  limit = std::clamp<std::chrono::milliseconds>(limit, {}, std::chrono::years(100));
  if (enqueued_ != nullptr) {
    return enqueued_->wait(limit);
  }
  return !finished_.valid() || is_orphaned() ||
         finished_.wait_for(limit) == std::future_status::ready;
}

void Execution::finish() const noexcept {
  if (enqueued_ != nullptr) {
    enqueued_->wait(std::nullopt);
  } else if (finished_.valid() && !is_orphaned()) {
    finished_.wait();
  }
}

void Execution::wait() const {
  if (enqueued_ != nullptr) {
    enqueued_->wait(std::nullopt);
    enqueued_->throw_any_failure();
  }
  if (!finished_.valid()) {
    return;
  }
  if (is_orphaned()) {
    detail::fail(ErrorKind::Backend,
                 "the call was submitted before a fork, and goes on only in the parent");
  }
  finished_.get();
}

}  // namespace hyperfold
