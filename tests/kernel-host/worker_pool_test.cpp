#include "scheduling/worker_pool.hpp"

#include <latch>
#include <thread>

#include <set>

#include "support.hpp"

using detail::WorkerPool;

TEST_CASE("each task runs exactly once, job after job") {
  for (const Index threads : {1, 2, 7}) {
    WorkerPool pool(threads);
    for (Index count = 0; count < 200; ++count) {
      for (const auto order : {WorkerPool::Order::Ascending, WorkerPool::Order::Stretches}) {
        std::vector<int> runs(count);
        pool.run(count, [&](Index index) { ++runs[index]; }, order);
        REQUIRE(std::ranges::count(runs, 1) == count);
      }
    }
  }
}

TEST_CASE("the caller and the workers run at once, also after they have slept") {
  WorkerPool pool(3);
  for (int round = 0; round < 2; ++round) {
    std::latch everyone(3);
    std::vector<std::thread::id> threads(3);
    pool.run(3, [&](Index index) {
      threads[index] = std::this_thread::get_id();
      everyone.arrive_and_wait();
    });
    CHECK(std::ranges::count(threads, std::this_thread::get_id()) == 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST_CASE("nested jobs and rival callers run inline") {
  WorkerPool pool(3);
  std::atomic<int> total = 0;
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int round = 0; round < 200; ++round) {
        pool.run(5, [&](Index) { pool.run(3, [&](Index) { ++total; }); });
      }
    });
  }
  callers.clear();
  CHECK(total == 4 * 200 * 15);
}

TEST_CASE("a thread limit holds back workers that have already started") {
  detail::WorkerPool pool(4);
  pool.start();
  const auto threads_used = [&] {
    std::vector<std::thread::id> ids(64);
    pool.run(64, [&](Index task) {
      ids[task] = std::this_thread::get_id();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    });
    return std::set(ids.begin(), ids.end()).size();
  };
  set_thread_limit(2);
  threads_used();  // A worker that is just waking may still join this job.
  CHECK(pool.threads() == 2);
  CHECK(threads_used() <= 2);
  set_thread_limit(0);
  while (threads_used() < 3) {
  }
  check_error(ErrorKind::Value, "limit is -1", [] { set_thread_limit(-1); });
}
