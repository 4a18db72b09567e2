#include "scheduling/submissions.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "message.hpp"
#include "platform/platform.hpp"

namespace hyperfold {
namespace detail {

struct Submissions::Queue {
  struct Entry {
    std::function<void()> job;
    std::promise<void> finished;

    void run() {
      std::exception_ptr failure;
      try {
        job();
      } catch (...) {
        failure = std::current_exception();
      }
      job = nullptr;
      failure ? finished.set_exception(failure) : finished.set_value();
    }
  };

  void drain() {
    for (std::unique_lock lock(mutex); !entries.empty(); lock.lock(), entries.pop_front()) {
      Entry entry = std::move(entries.front());
      lock.unlock();
      entry.run();
    }
  }

  const unsigned generation = platform::fork_generation();
  std::mutex mutex;
  /// The running entry stays at the front, so a thread is draining exactly when this is not empty.
  std::deque<Entry> entries;
};

Execution Submissions::add(std::function<void()> job) {
  Queue::Entry entry{std::move(job), {}};
  std::shared_future<void> future = entry.finished.get_future();
  if (platform::on_worker()) {
    // A kernel is submitting. Queued, the job could be waiting for that very kernel to end.
    entry.run();
    return Execution(std::move(future));
  }

  std::shared_ptr<Queue> queue = queue_.load();
  if (queue == nullptr || queue->generation != platform::fork_generation()) {
    if (auto fresh = std::make_shared<Queue>(); queue_.compare_exchange_strong(queue, fresh)) {
      queue = std::move(fresh);
    }
  }
  const std::lock_guard lock(queue->mutex);
  queue->entries.push_back(std::move(entry));
  if (queue->entries.size() == 1) {
    try {
      platform::start_worker([queue] { queue->drain(); }).detach();
    } catch (const std::exception& error) {
      queue->entries.pop_back();
      fail(ErrorKind::Backend, "cannot start a thread for the submitted call: ", error.what());
    }
  }
  return Execution(std::move(future));
}

}  // namespace detail

Execution::Execution(std::shared_future<void> finished)
    : finished_(std::move(finished)), generation_(platform::fork_generation()) {}

Execution& Execution::operator=(Execution&& other) noexcept {
  finish();
  finished_ = std::move(other.finished_);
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
  return !finished_.valid() || is_orphaned() ||
         finished_.wait_for(limit) == std::future_status::ready;
}

void Execution::finish() const noexcept {
  if (finished_.valid() && !is_orphaned()) {
    finished_.wait();
  }
}

void Execution::wait() const {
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
