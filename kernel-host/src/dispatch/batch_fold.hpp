#pragma once

#include <array>
#include <vector>

#include "dispatch/view.hpp"

namespace hyperfold::detail {

/// Any number of broadcast batch axes, folded into as few as their strides allow. A kernel sees the
/// last, and the host loops over the others. Items are numbered in that order.
class BatchFold {
 public:
  /// A stretch of items along the kernel's axis.
  struct Run {
    Index count;
    /// The first item's row-major position in the caller's batch, and the step to the next one.
    Index position;
    Index position_step;
  };

  /// `stride(view, axis)` is zero where the view is broadcast.
  template <class Stride>
  void fold(std::span<const Index> shape, std::size_t view_count, const Stride& stride) {
    view_count_ = view_count;
    total_ = 1;
    axes_.clear();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1) {
        Axis& next = axes_.emplace_back();
        next.extent = shape[axis];
        for (std::size_t view = 0; view < view_count; ++view) {
          next.strides[view] = stride(view, axis);
        }
        total_ *= next.extent;
        merge_last();
      }
    }
    if (!axes_.empty()) {
      choose_inner_axis();
    }
  }

  Index total() const { return total_; }
  bool is_one_run() const { return axes_.size() <= 1; }
  Index inner_extent() const { return axes_.empty() ? 1 : axes_.back().extent; }
  Index inner_stride(std::size_t view) const {
    return axes_.empty() ? 0 : axes_.back().strides[view];
  }

  /// Moves `views` from item 0 to item `first`, and returns the run that starts there and ends at
  /// or before item `end`.
  Run seek(Index first, Index end, Views& views) const;

  /// The number of runs, at least one, that `step` can walk through from item `first` without
  /// passing item `end`. A `step` costs far less than a `seek`.
  Index runs_in_step(Index first, Index end) const;
  void step(Run& run, Views& views) const;

  /// Moves as many outer axes as fit to the front of every view's core axes. Positions then no
  /// longer refer to the caller's batch.
  void absorb_outer_axes(Views& views);

  /// The same for the axis that was last in the caller's batch, if it is short and not the only
  /// one. Returns its extent, or else 1.
  Index absorb_short_axis(Views& views);

 private:
  struct Axis {
    Index extent;
    Index position_step;
    std::array<Index, max_views> strides;

    Axis() {}  // NOLINT(modernize-use-equals-default): that would zero the unused strides.
  };

  void absorb(std::vector<Axis>::iterator axis, Views& views);
  void merge_last();
  void choose_inner_axis();

  std::size_t view_count_ = 0;
  Index total_ = 1;
  std::vector<Axis> axes_;
};

}  // namespace hyperfold::detail
