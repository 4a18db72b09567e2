#include "dispatch/batch_fold.hpp"

namespace hyperfold::detail {

void BatchFold::merge_last() {
  if (axes_.size() < 2) {
    return;
  }
  const Axis& inner = axes_.back();
  Axis& outer = axes_[axes_.size() - 2];
  for (std::size_t view = 0; view < view_count_; ++view) {
    if (outer.strides[view] != inner.strides[view] * inner.extent) {
      return;
    }
  }
  outer.extent *= inner.extent;
  std::copy_n(inner.strides.begin(), view_count_, outer.strides.begin());
  axes_.pop_back();
}

void BatchFold::choose_inner_axis() {
  Index step = 1;
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    axes_[axis].position_step = step;
    step *= axes_[axis].extent;
  }
  // Prefer the last axis for locality, unless it is so short that call overhead would dominate.
  constexpr Index shortest_useful_run = 16;
  if (axes_.size() > 1 && axes_.back().extent < shortest_useful_run) {
    const auto longest = std::ranges::max_element(axes_, {}, &Axis::extent);
    std::rotate(longest, longest + 1, axes_.end());
  }
}

void BatchFold::absorb(std::vector<Axis>::iterator axis, Views& views) {
  for (std::size_t index = 0; index < view_count_; ++index) {
    hf_view& view = views[index];
    std::copy_backward(view.extents, view.extents + view.rank, view.extents + view.rank + 1);
    std::copy_backward(view.strides, view.strides + view.rank, view.strides + view.rank + 1);
    view.extents[0] = axis->extent;
    view.strides[0] = axis->strides[index];
    ++view.rank;
  }
  total_ /= axis->extent;
  std::rotate(axis, axis + 1, axes_.end());
  axes_.pop_back();
}

void BatchFold::absorb_outer_axes(Views& views) {
  while (axes_.size() > 1 && std::ranges::max(views, {}, &hf_view::rank).rank < HF_MAX_CORE_RANK) {
    // Absorbing the longest outer axis saves the most kernel calls.
    absorb(std::ranges::max_element(axes_.begin(), axes_.end() - 1, {}, &Axis::extent), views);
  }
}

Index BatchFold::absorb_short_axis(Views& views) {
  // A longer run takes longer than the call of a kernel does.
  constexpr Index longest = 512;
  const auto last = std::ranges::min_element(axes_, {}, &Axis::position_step);
  if (axes_.size() < 2 || last->extent > longest ||
      std::ranges::max(views, {}, &hf_view::rank).rank == HF_MAX_CORE_RANK) {
    return 1;
  }
  const Index extent = last->extent;
  absorb(last, views);
  for (std::size_t index = 0; index < view_count_; ++index) {
    views[index].batch_stride = inner_stride(index);
  }
  return extent;
}

BatchFold::Run BatchFold::seek(Index first, Index end, Views& views) const {
  if (axes_.empty()) {
    return {1, 0, 1};
  }
  Run run{std::min(end - first, inner_extent() - first % inner_extent()), 0,
          axes_.back().position_step};
  Index rest = first;
  for (std::size_t index = axes_.size(); rest > 0;) {
    const Axis& axis = axes_[--index];
    const Index coordinate = rest % axis.extent;
    rest /= axis.extent;
    run.position += coordinate * axis.position_step;
    for (std::size_t view = 0; view < view_count_; ++view) {
      advance(views[view], coordinate * axis.strides[view]);
    }
  }
  return run;
}

Index BatchFold::runs_in_step(Index first, Index end) const {
  if (axes_.size() < 2 || first % inner_extent() != 0) {
    return 1;
  }
  const Index extent = axes_[axes_.size() - 2].extent;
  return std::clamp<Index>((end - first) / inner_extent(), 1,
                           extent - first / inner_extent() % extent);
}

void BatchFold::step(Run& run, Views& views) const {
  const Axis& axis = axes_[axes_.size() - 2];
  run.position += axis.position_step;
  for (std::size_t view = 0; view < view_count_; ++view) {
    advance(views[view], axis.strides[view]);
  }
}

}  // namespace hyperfold::detail
