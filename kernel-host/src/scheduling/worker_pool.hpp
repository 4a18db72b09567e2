#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <hyperfold/placement.hpp>
#include <hyperfold/types.hpp>

namespace hyperfold::detail {

inline constexpr Index max_threads = 1024;

/// The thread count for cpu_threads = 0, from the current environment and CPU limits.
Index default_thread_count();

/// See set_thread_limit.
extern std::atomic<Index> process_thread_limit;

/// Workers that start on first use, spin briefly after a job, and then sleep. After a fork, the
/// child starts workers of its own.
class WorkerPool {
 public:
  /// `threads` includes the caller.
  explicit WorkerPool(Index threads) : WorkerPool(std::vector<WorkerPlacement>(threads - 1)) {}
  explicit WorkerPool(std::vector<WorkerPlacement> plan);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  Index threads() const {
    const Index limit = process_thread_limit.load(std::memory_order_relaxed);
    return limit == 0 ? threads_ : std::min(limit, threads_);
  }

  /// Starts all the workers, and returns each one's requested placement and whether it was pinned.
  std::vector<WorkerPlacement> start();

  enum class Order : std::uint8_t {
    /// Tasks start in order, which suits those of unequal size or urgency.
    Ascending,
    /// Each thread starts on its own range of tasks, whose data may still be in its caches.
    Stretches,
  };

  /// Calls `task(index)` for each index below `count`, and returns when all have finished. If the
  /// pool is busy, the caller runs them all. Tasks must not throw. During a long wait the caller
  /// runs `meanwhile` at intervals; if that forks, the child returns without the workers.
  template <class Task>
  void run(Index count, const Task& task, Order order = Order::Ascending,
           const std::function<void()>& meanwhile = {}) {
    run_job({count, order, &task,
             [](const void* data, Index index) { (*static_cast<const Task*>(data))(index); }},
            meanwhile);
  }

 private:
  struct Job {
    Index count = 0;
    Order order = Order::Ascending;
    const void* data = nullptr;
    void (*task)(const void* data, Index index) = nullptr;
  };
  class Crew;

  void run_job(const Job& job, const std::function<void()>& meanwhile);
  Crew& crew();

  std::vector<WorkerPlacement> plan_;
  Index threads_;
  std::atomic<Crew*> crew_;
};

}  // namespace hyperfold::detail
