#include "scheduling/worker_pool.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "platform/platform.hpp"

namespace hyperfold::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t cache_line = 128;  // Two lines, since CPUs prefetch them in pairs.

/// Long enough to bridge the serial steps of a factorisation, or a Python loop's next call.
constexpr auto spin_time = 200us;

/// Returns whether `ready` became true within `limit`.
template <class Ready>
bool spin_until(const Ready& ready, std::chrono::microseconds limit) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    for (int round = 0; round < 32; ++round) {
      if (ready()) {
        return true;
      }
      platform::relax();
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > limit) {
      return false;
    }
    if (waited > 20us) {
      std::this_thread::yield();  // The thread that we wait for may need this very CPU.
    }
  }
}

}  // namespace

std::atomic<Index> process_thread_limit{0};

Index default_thread_count() {
  for (const char* name : {"HYPERFOLD_NUM_THREADS", "OMP_NUM_THREADS"}) {
    // OpenMP allows a list, whose first entry is the outermost level.
    if (const char* setting = std::getenv(name); setting != nullptr) {
      if (const Index count = std::strtoll(setting, nullptr, 10); count > 0) {
        return std::min(count, max_threads);
      }
    }
  }
  return std::min(platform::available_cpus(), max_threads);
}

/// The threads and their shared state. A forked child abandons its parent's Crew and mutex.
class WorkerPool::Crew {
 public:
  explicit Crew(std::vector<WorkerPlacement> plan)
      : shares_(plan.size() + 1), placements_(std::move(plan)) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_ = true;
    admit(max_threads);
    wake();
    for (std::thread& worker : workers_) {
      worker.join();
    }
  }

  bool is_inherited() const { return generation_ != platform::fork_generation(); }

  std::vector<WorkerPlacement> start() {
    const std::lock_guard lock(hiring_);
    hire(std::ssize(placements_));
    return placements_;
  }

  bool try_run(const Job& job, Index threads, const std::function<void()>& meanwhile) {
    if (busy_.exchange(true, std::memory_order_acquire)) {
      return false;
    }
    if (const Index wanted = std::min(threads, job.count) - 1; hired_ < wanted) [[unlikely]] {
      const std::lock_guard lock(hiring_);
      hire(wanted);
    }
    admit(threads);
    job_ = job;
    share_count_ = job.order == Order::Stretches ? std::min({hired_ + 1, threads, job.count}) : 0;
    for (Index share = 0; share < share_count_; ++share) {
      shares_[share].next.store(share_start(share), std::memory_order_relaxed);
    }
    unfinished_.store(job.count, std::memory_order_relaxed);
    unclaimed_ = job.count;
    if (sleepers_ > 0) {
      wake();
    }
    work(0);
    const auto finished = [this] { return unfinished_.load(std::memory_order_acquire) == 0; };
    if (!spin_until(finished, 10 * spin_time)) {
      while (!finished() && !is_inherited()) {
        std::this_thread::sleep_for(20us);
        if (meanwhile) {
          meanwhile();
        }
      }
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  void hire(Index count) noexcept {
    try {
      while (std::ssize(workers_) < count) {
        workers_.reserve(count);
        workers_.push_back(platform::start_worker([this, place = hired_ + 1] { serve(place); }));
        WorkerPlacement& placement = placements_[hired_++];
        placement.pinned = !placement.requested_cpus.empty() &&
                           platform::confine(workers_.back(), placement.requested_cpus);
      }
    } catch (const std::exception&) {
      // The threads that did start can finish the job, with the same result.
      return;
    }
  }

  void admit(Index threads) {
    if (admitted_.load(std::memory_order_relaxed) != threads) [[unlikely]] {
      admitted_ = static_cast<int>(threads);
      admitted_.notify_all();
    }
  }

  void wake() {
    const std::lock_guard lock(mutex_);
    alarm_.notify_all();
  }

  void serve(Index place) {
    const auto wanted = [this] { return unclaimed_ > 0 || stopping_; };
    while (!stopping_) {
      if (const int admitted = admitted_; place >= admitted) [[unlikely]] {
        admitted_.wait(admitted);
        continue;
      }
      work(place);
      if (!spin_until(wanted, spin_time)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        // Resume spinning after any wake-up: even if that job is over, another is likely to follow.
        if (!wanted()) {
          alarm_.wait(lock);
        }
        --sleepers_;
      }
    }
  }

  /// A worker reads the job only after claiming a task, and the job cannot end before that task. So
  /// a late worker never sees a stale job, and the caller never waits for an idle worker.
  void work(Index place) {
    for (Index left = unclaimed_; left > 0;) {
      if (unclaimed_.compare_exchange_weak(left, left - 1)) {
        job_.task(job_.data, share_count_ == 0 ? job_.count - left : take_task(place));
        unfinished_.fetch_sub(1, std::memory_order_release);
        left = unclaimed_;
      }
    }
  }

  /// Takes a task from this thread's share, or the next nonempty one. The claim ensures there is
  /// one.
  Index take_task(Index place) {
    for (Index share = place % share_count_;; share = (share + 1) % share_count_) {
      std::atomic<Index>& next = shares_[share].next;
      const Index end = share_start(share + 1);
      if (next.load(std::memory_order_relaxed) < end) {
        if (const Index task = next.fetch_add(1, std::memory_order_relaxed); task < end) {
          return task;
        }
      }
    }
  }

  Index share_start(Index share) const {
    return job_.count / share_count_ * share + std::min(share, job_.count % share_count_);
  }

  struct alignas(cache_line) Share {
    std::atomic<Index> next;
  };

  alignas(cache_line) std::atomic<Index> unclaimed_{0};
  Job job_;
  Index share_count_ = 0;
  std::vector<Share> shares_;
  std::atomic<bool> stopping_{false};
  /// The latest job's thread count. Workers beyond it sleep until it changes.
  std::atomic<int> admitted_{max_threads};
  alignas(cache_line) std::atomic<Index> unfinished_{0};
  alignas(cache_line) std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  const unsigned generation_ = platform::fork_generation();
  std::mutex mutex_;
  std::condition_variable alarm_;
  std::mutex hiring_;
  std::atomic<Index> hired_{0};
  std::vector<std::thread> workers_;
  std::vector<WorkerPlacement> placements_;
};

WorkerPool::WorkerPool(std::vector<WorkerPlacement> plan)
    : plan_(std::move(plan)), threads_(std::ssize(plan_) + 1), crew_(new Crew(plan_)) {}

std::vector<WorkerPlacement> WorkerPool::start() { return crew().start(); }

WorkerPool::~WorkerPool() {
  if (const Crew* crew = crew_; !crew->is_inherited()) {
    delete crew;
  }
}

WorkerPool::Crew& WorkerPool::crew() {
  Crew* current = crew_.load(std::memory_order_acquire);
  if (current->is_inherited()) [[unlikely]] {
    if (auto fresh = std::make_unique<Crew>(plan_);
        crew_.compare_exchange_strong(current, fresh.get())) {
      current = fresh.release();
    }
  }
  return *current;
}

void WorkerPool::run_job(const Job& job, const std::function<void()>& meanwhile) {
  if (const Index allowed = threads();
      allowed > 1 && job.count > 1 && crew().try_run(job, allowed, meanwhile)) {
    return;
  }
  for (Index index = 0; index < job.count; ++index) {
    job.task(job.data, index);
  }
}

}  // namespace hyperfold::detail
