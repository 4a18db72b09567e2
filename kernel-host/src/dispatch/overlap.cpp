#include "dispatch/overlap.hpp"

#include <cstdlib>

#include "dispatch/view.hpp"

namespace hyperfold::detail {
namespace {

struct Step {
  Index extent;
  Index bytes;
};

/// A set of bytes: runs of `run` bytes from `first`, repeated along steps that are sorted with the
/// longest last.
struct Region {
  Index first = 0;
  Index run = 0;
  InlineVector<Step, max_rank> steps;

  Region(const Tensor& tensor, const void* plane)
      : first(reinterpret_cast<std::intptr_t>(plane)), run(stride_unit(tensor)) {
    for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
      if (const Index extent = tensor.shape[axis]; extent > 1) {
        const Index bytes = tensor.strides[axis] * run;
        first += std::min<Index>(0, bytes * (extent - 1));
        steps.push_back({extent, std::abs(bytes)});
      }
    }
    std::ranges::sort(steps, {}, &Step::bytes);
  }

  Index end() const {
    Index last = first + run;
    for (const Step& step : steps) {
      last += step.bytes * (step.extent - 1);
    }
    return last;
  }

  /// Folds steps that leave no gap into the run.
  void merge_runs() {
    while (!steps.empty() && steps[0].bytes <= run) {
      run += steps[0].bytes * (steps[0].extent - 1);
      std::rotate(steps.begin(), steps.begin() + 1, steps.end());
      steps.pop_back();
    }
  }

  Index longest_step() const { return steps.empty() ? 0 : steps.back().bytes; }
};

/// Whether the regions may overlap. Bisects until their bounds are disjoint or neither has gaps.
bool search(const Region& a, const Region& b, int& budget) {
  if (a.end() <= b.first || b.end() <= a.first) {
    return false;
  }
  if (a.longest_step() < b.longest_step()) {
    return search(b, a, budget);
  }
  if (a.steps.empty() || --budget < 0) {
    return true;
  }
  const Step step = a.steps.back();
  if (step.bytes == b.longest_step()) {
    // Only the difference between the two indices matters, and only a few differences can meet.
    Region first = a;
    Region second = b;
    first.steps.pop_back();
    second.steps.pop_back();
    const Index most = std::min(b.steps.back().extent - 1, (first.end() - b.first) / step.bytes);
    for (Index k = std::max(1 - step.extent, (a.first - second.end()) / step.bytes); k <= most;
         ++k) {
      second.first = b.first + k * step.bytes;
      --budget;
      if (budget < 0 || search(first, second, budget)) {
        return true;
      }
    }
    return false;
  }
  const auto meets = [&](Index skipped, Index extent) {
    Region half = a;
    half.first += skipped * step.bytes;
    half.steps.back().extent = extent;
    if (extent == 1) {
      half.steps.pop_back();
    }
    return search(half, b, budget);
  };
  return meets(0, step.extent / 2) || meets(step.extent / 2, step.extent - step.extent / 2);
}

bool planes_overlap(const Tensor& a, const void* a_plane, const Tensor& b, const void* b_plane) {
  if (a_plane == nullptr || b_plane == nullptr) {
    return false;
  }
  Region first(a, a_plane);
  Region second(b, b_plane);
  first.merge_runs();
  second.merge_runs();
  int budget = 1 << 20;
  return search(first, second, budget);
}

/// The lowest address and the one past the highest, for a tensor with one plane.
std::pair<Index, Index> bounds(const Tensor& tensor) {
  const auto [low, high] = reach(tensor);
  const Index address = reinterpret_cast<std::intptr_t>(tensor.data);
  return {address + low, address + high};
}

}  // namespace

std::pair<Index, Index> reach(const Tensor& tensor) {
  if (tensor.size() == 0) {
    return {0, 0};
  }
  Index low = 0;
  Index high = 1;
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    const Index span = tensor.strides[axis] * (tensor.shape[axis] - 1);
    low += std::min<Index>(span, 0);
    high += std::max<Index>(span, 0);
  }
  return {low * stride_unit(tensor), high * stride_unit(tensor)};
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  if (a.imaginary == nullptr && b.imaginary == nullptr) {
    const auto [a_low, a_high] = bounds(a);
    const auto [b_low, b_high] = bounds(b);
    if (a_high <= b_low || b_high <= a_low) [[likely]] {
      return false;
    }
  }
  return a.size() > 0 && b.size() > 0 &&
         (planes_overlap(a, a.data, b, b.data) || planes_overlap(a, a.data, b, b.imaginary) ||
          planes_overlap(a, a.imaginary, b, b.data) ||
          planes_overlap(a, a.imaginary, b, b.imaginary));
}

bool may_overlap_itself(const Tensor& tensor) {
  Index packed = 1;
  std::size_t axis = tensor.rank();
  for (; axis > 0 && tensor.strides[axis - 1] == packed; --axis) {
    packed *= tensor.shape[axis - 1];
  }
  if ((axis == 0 && tensor.imaginary == nullptr) || tensor.size() == 0) [[likely]] {
    return false;
  }
  const Region region(tensor, tensor.data);
  Index reach = region.run;
  for (const Step& step : region.steps) {
    if (step.bytes < reach) {
      return true;
    }
    reach += step.bytes * (step.extent - 1);
  }
  return planes_overlap(tensor, tensor.data, tensor, tensor.imaginary);
}

}  // namespace hyperfold::detail
