// Taking a stack through the lanes, a group of matrices at a time.
#pragma once

#include "stacks/lanes.hpp"

namespace simd::stacks {

/// Up to group_size consecutive items of a piece. Spare lanes repeat the last.
struct Group {
  Index first;
  int count;

  /// Calls `body(item)` for each item whose lane of `mask` is set.
  template <class Mask, class Body>
  void for_marked(Mask mask, const Body& body) const {
    for (int lane = any_lane(mask) ? 0 : count; lane < count; ++lane) {
      if (mask[lane] != 0) {
        body(first + lane);
      }
    }
  }
};

template <class T, class Body>
void for_each_group(const Call& call, const Body& body) {
  for (Index first = 0; first < call.batch_count(); first += group_size<T>) {
    body(
        Group{first, static_cast<int>(std::min<Index>(group_size<T>, call.batch_count() - first))});
  }
}

/// Memory that a later group needs. Requested a share at each step of the arithmetic, it arrives
/// meanwhile; requested all at once, it would have to be waited for.
struct Lookahead {
  const char* next = nullptr;
  Index share = 0;

  [[gnu::always_inline]] void request_share() {
    for (Index offset = 0; offset < share; offset += cache_line_bytes) {
      __builtin_prefetch(next + offset);
    }
    next += share;
  }
};

/// Accepts a stack whose kernel keeps `elements` numbers in each lane.
template <class T>
Rejection accept_stack(hf_assessment& needs, Index elements) {
  needs.batch_grain = group_size<T>;
  needs.scratch_bytes = elements * Index{sizeof(Across<T>)};
  return accepted;
}

inline constexpr Rejection too_few = "there are too few matrices to fill the lanes";
inline constexpr Rejection wrong_size = "the matrices are empty, or too large to take a lane each";

template <class T>
bool fills_lanes(const Call& call) {
  return call.batch_total() >= std::max(2, group_size<T> / 2);
}

/// For a kernel whose first operand is the stack, and whose scratch is `matrices` of those.
template <class T>
Rejection assess_stack(const Call& call, hf_assessment& needs, Index matrices) {
  if (!fills_lanes<T>(call)) {
    return too_few;
  }
  const Index n = call.extent(0, 0);
  return n == 0 || n > largest_stacked_size ? wrong_size : accept_stack<T>(needs, matrices * n * n);
}

inline Algorithm stacked(const char* name, const char* work, std::uint32_t stability,
                         const char* note = "For stacks: each SIMD lane has a matrix.") {
  return {name,
          work,
          nullptr,
          stability,
          HF_ORDER_SEQUENTIAL,
          HF_PRECISION_NATIVE,
          note,
          {parameter("largest_size", largest_stacked_size, "Larger squares go one at a time.")}};
}

}  // namespace simd::stacks
