#pragma once

#include "dispatch/batch_fold.hpp"
#include "dispatch/call_shape.hpp"
#include "dispatch/scope.hpp"

namespace hyperfold::detail {

using AttributeValues = InlineVector<hf_value, max_attributes>;

inline constexpr int no_device = -1;

struct Request {
  /// The first few; the others keep their defaults.
  std::span<const hf_value> attributes{};
  hf_dtype compute_dtype = HF_NO_DTYPE;
  OnFailure on_failure = OnFailure::Throw;
  /// False when the call will only be assessed or explained.
  bool will_run = true;
  /// The rest is for nested calls.
  const Scope* parent = nullptr;
  Index threads = 0;
  Index batch_total = 0;
};

/// The one way through the host: operand views, contract and shape check, kernel choice, resources,
/// kernel. Every step throws Error, with a message that does not name the operation. The tensors
/// must outlive it.
class Dispatch {
 public:
  /// Checks the inputs. shape() then describes the outputs.
  Dispatch(const ContextState& context, const OperationEntry& operation,
           std::span<const Tensor> inputs, const Request& request);

  const CallShape& shape() const { return shape_; }

  /// Where outputs that are yet to be allocated belong.
  int device_for_outputs() const;

  /// Checks the outputs and chooses a kernel. `fresh` promises that they were allocated for this
  /// call, which spares the search for overlaps.
  void bind(std::span<const Tensor> outputs, bool fresh = false);

  /// After bind.
  double total_work() const { return needs_.work * static_cast<double>(fold_.total()); }
  hf_assessment assessment() const;
  /// The one that runs the call, if any.
  int device() const { return device_; }
  /// Returns when the results are there.
  void run(Cancellation* cancellation = nullptr);
  /// Returns when the work is enqueued.
  Execution submit_to_device(const Context& context);
  Explanation explain();

 private:
  /// How the batch is cut. `piece_size` ignores the thread count, so results do too.
  struct Schedule {
    Index piece_size = 1;
    Index pieces = 1;
    Index outer_threads = 1;
    Index inner_threads = 1;
  };

  void check_outputs() const;
  /// Moves to a node's own pool if all the operands whose node is known are on it.
  void route();

  hf_call kernel_call(const Kernel& kernel, const Views& views, Frame& frame, Index threads,
                      hf_error& error) const {
    hf_call call = make_call(views, *kernel.plugin, frame, threads, error);
    call.attributes = attributes_.data();
    call.attribute_count = attributes_.size();
    call.batch_total = batch_total_;
    call.compute_dtype = compute_dtype_;
    call.data = kernel.declared.data;
    call.state = state_;
    return call;
  }

  // device_calls.cpp
  void choose_device();
  void check_device_operand(std::size_t index) const;
  void run_on_device();
  Index items_per_device_piece() const;

  // selection.cpp
  void select();
  /// Returns whether the kernel accepts. Otherwise `error` has the reason.
  bool consider(const Kernel& kernel, hf_assessment& needs, unsigned& adapted, hf_error& error,
                std::uint32_t flags = 0);
  bool find_adaptations(const Kernel& kernel, unsigned& adapted, hf_error& error) const;
  Views kernel_views(const Kernel& kernel, unsigned adapted) const;
  std::vector<RejectedKernel> rejections();
  [[noreturn]] void fail_without_kernel();

  // execution.cpp
  Schedule schedule() const;
  void run_schedule();
  void run_stretch(const Views& views, const BatchFold::Run& run, Index threads,
                   FirstFailure& failure) const;
  void run_piece(Index first, Index end, Index threads, FirstFailure& failure) const;
  /// After a run has failed numerically, finds the items that are to blame.
  void isolate_failures(const Views& views, const BatchFold::Run& run, Index threads,
                        FirstFailure& failure) const;
  void run_items_singly(Views views, const BatchFold::Run& run, Index threads,
                        FirstFailure& failure) const;
  hf_status run_adapted(const Views& views, Index count, Index threads, hf_error& error) const;
  hf_status run_kernel(const Views& views, Index count, Index threads, hf_error& error) const;
  [[noreturn]] void throw_failure(hf_status status, const hf_error& error, Index position) const;

  const OperationEntry& operation_;
  Request request_;
  Scope scope_;
  AttributeValues attributes_;
  CallShape shape_;
  BatchFold fold_;
  /// The caller's views, at item 0, with their strides along the kernel's batch axis.
  Views views_;
  Index batch_total_ = 0;
  int device_ = no_device;
  int numa_node_ = unknown_numa_node;
  hf_dtype compute_dtype_ = HF_NO_DTYPE;
  const Kernel* kernel_ = nullptr;
  hf_assessment needs_{};
  /// A bit for each view that goes through a converter.
  unsigned adapted_ = 0;
  void* state_ = nullptr;
};

/// Puts `given` in the contract's order. The values point into `given`.
AttributeValues resolve_attributes(const Contract& contract, std::span<const Attribute> given);

}  // namespace hyperfold::detail
