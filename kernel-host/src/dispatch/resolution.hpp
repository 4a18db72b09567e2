// What a call asks for besides its operands, and what the host decides about it.
#pragma once

#include <vector>

#include "dispatch/batch_fold.hpp"
#include "dispatch/scope.hpp"

namespace hyperfold::detail {

inline constexpr int no_device = -1;

struct PlanOperands;

struct Request {
  /// The first few; the others keep their defaults.
  std::span<const hf_value> attributes{};
  hf_dtype compute_dtype = HF_NO_DTYPE;
  OnFailure on_failure = OnFailure::Throw;
  /// False when the call will only be assessed or explained.
  bool will_run = true;
  /// For a planned call, and for a call that is being planned.
  const Choices* choices = nullptr;
  /// If set, the operands must be as it says.
  const PlanOperands* declaration = nullptr;
  /// A bit for each batch axis that the caller added for the result's sake, as `keepdims` does. A
  /// failed item's index leaves those out.
  std::uint64_t added_axes = 0;
  /// The rest is for nested calls.
  const Scope* parent = nullptr;
  Index threads = 0;
  Index batch_total = 0;
};

/// All that running a call needs. Only the addresses in `views` belong to one particular call: the
/// rest follows from the request and from the operands' dtypes, extents, strides and places.
struct Resolution {
  const Kernel* kernel = nullptr;
  hf_dtype compute_dtype = HF_NO_DTYPE;
  /// A bit for each view that goes through a converter.
  unsigned adapted = 0;
  /// Whether strided operands are packed although the kernel's formats allow them.
  bool packs = false;
  /// Whether `state` is a plan's. Otherwise it lasts for one run.
  bool prepared = false;
  void* state = nullptr;
  Index batch_total = 0;
  /// If the whole batch is one stretch of one piece on the host, with no state to prepare, the
  /// threads that it may use. Otherwise 0.
  Index threads_in_one_stretch = 0;
  int device = no_device;
  int numa_node = unknown_numa_node;
  /// That node's own pool, if the call goes there.
  WorkerPool* node_pool = nullptr;
  hf_assessment needs{};
  /// As far as the inputs decide them.
  std::vector<OutputDescription> outputs;
  BatchFold fold;
  /// The caller's views, at item 0, with their strides along the kernel's batch axis.
  Views views;
  /// In the order in which the items are visited.
  Shape batch_shape;
  /// The caller's axis for each of those. It is empty if they are the same.
  Shape batch_order;

  std::size_t callers_axis(std::size_t axis) const {
    return batch_order.empty() ? axis : static_cast<std::size_t>(batch_order[axis]);
  }
};

}  // namespace hyperfold::detail
