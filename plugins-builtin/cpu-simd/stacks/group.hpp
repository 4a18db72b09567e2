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

/// The way between an operand and its place in lanes, which is worked out once for a piece. Each
/// item moves as lines of adjacent numbers.
template <class T>
class Route {
 public:
  Route(const hf_view& view, Lanes<T> place);
  /// To a packed, row-major place.
  Route(const hf_view& view, Across<T>* place)
      : Route(view, {place, view.extents[0], view.extents[1], view.extents[1], 1}) {}

  void gather(Group group) const;
  void scatter(Group group) const;

  /// For a place that nothing overwrites, where a broadcast operand can stay.
  void refresh(Group group) const {
    if (item_step_ != 0 || group.first == 0) {
      gather(group);
    }
  }

 private:
  template <bool Scatters>
  void move(Group group) const;

  /// Steps count real numbers in the operand, and vectors in the place.
  Real<T>* data_;
  Index item_step_;
  Index lines_;
  Index line_step_;
  Index length_;
  Index step_;
  Vec<T>* place_;
  Index place_line_step_;
  Index place_step_;
  bool conjugated_;
};

/// Accepts a stack whose kernel keeps `elements` numbers in each lane.
template <class T>
Rejection accept_stack(hf_assessment& needs, Index elements) {
  needs.batch_grain = group_size<T>;
  needs.scratch_bytes = elements * Index{sizeof(Across<T>)};
  return accepted;
}

inline constexpr Rejection too_few = "there are too few different matrices to fill the lanes";
inline constexpr Rejection wrong_size = "the matrices are empty, or too large to take a lane each";

/// For a kernel whose first operand is the stack, and whose scratch is `matrices` of those.
template <class T>
Rejection assess_stack(const Call& call, hf_assessment& needs, Index matrices) {
  if (call.batch_total() < std::max(2, group_size<T> / 2) || call.view(0).batch_stride == 0) {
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
