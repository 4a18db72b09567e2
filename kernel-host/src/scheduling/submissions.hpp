#pragma once

#include <functional>
#include <hyperfold/execution.hpp>
#include <memory>

namespace hyperfold::detail {

/// Runs jobs in order, on a thread that lives only while there are any.
class Submissions {
 public:
  /// The job is destroyed before its execution counts as done.
  Execution add(std::function<void()> job);

 private:
  struct Queue;
  /// This process's own: a forked child abandons its parent's, lock and all.
  std::shared_ptr<Queue> current_queue();

  std::shared_ptr<Queue> queue_;
};

}  // namespace hyperfold::detail
