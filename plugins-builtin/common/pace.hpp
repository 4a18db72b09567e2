#pragma once

#include <hyperfold/plugin.hpp>

namespace common {

using namespace hyperfold::sdk;

/// Some milliseconds of the slowest loop, beside which a check costs nothing even in the fastest.
inline constexpr Index work_between_checks = 1 << 20;

/// Lets a long loop be cancelled, at no cost to a short one.
class Pace {
 public:
  explicit Pace(const Call& call) : call_(call) {}

  /// Counts elements or multiply-adds, and throws if the call has been cancelled.
  void spend(Index work) {
    spent_ += work;
    if (spent_ >= work_between_checks) [[unlikely]] {
      spent_ = 0;
      call_.check_cancelled();
    }
  }

 private:
  const Call& call_;
  Index spent_ = 0;
};

}  // namespace common
