#pragma once

#include <optional>

#include "dispatch/call_shape.hpp"
#include "dispatch/recent_call.hpp"

namespace hyperfold::detail {

using AttributeValues = InlineVector<hf_value, max_attributes>;

/// The one way through the host: operand views, contract and shape check, kernel choice, resources,
/// kernel. The constructor and `bind` resolve the call, or recall its resolution, and `run` needs
/// nothing else. Every step throws Error, with a message that does not name the operation. The
/// tensors and the request must outlive it.
class Dispatch {
 public:
  /// Checks the inputs. outputs() then describes the outputs.
  Dispatch(const ContextState& context, const OperationEntry& operation,
           std::span<const Tensor> inputs, const Request& request);

  Dispatch(const ContextState&, const OperationEntry&, std::span<const Tensor>, Request&&) = delete;

  const std::vector<OutputDescription>& outputs() const { return call_.outputs; }
  /// For use after `bind` has found no kernel.
  hf_dtype principal() const { return shape().principal(); }

  /// Where outputs that are yet to be allocated belong.
  int device_for_outputs() const;

  /// Checks the outputs and chooses a kernel. `fresh` promises that they were allocated for this
  /// call, which spares the search for overlaps.
  void bind(std::span<const Tensor> outputs, bool fresh = false);

  /// After bind.
  double total_work() const { return call_.needs.work * static_cast<double>(call_.fold.total()); }
  hf_assessment assessment() const;
  /// The one that runs the call, if any.
  int device() const { return call_.device; }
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

  const Contract& contract() const { return *operation_.contract; }
  /// Not for a call whose resolution was recalled.
  const CallShape& shape() const {
    return *shape_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  CallShape& check_inputs();
  void resolve(std::span<const Tensor> outputs, bool fresh);
  void check_outputs(std::span<const Tensor> outputs, bool fresh) const;
  /// Moves to a node's own pool if all the operands whose node is known are on it.
  void route();

  hf_call kernel_call(const Kernel& kernel, const Views& views, Frame& frame, Index threads,
                      hf_error& error) const {
    hf_call call = make_call(views, *kernel.plugin, frame, threads, error);
    call.attributes = attributes_.data();
    call.attribute_count = attributes_.size();
    call.batch_total = call_.batch_total;
    call.compute_dtype = call_.compute_dtype;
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
  void run_traced();
  void run_schedule();
  void run_stretch(const Views& views, const BatchFold::Run& run, Index threads,
                   FirstFailure& failure) const;
  void run_piece(Index first, Index end, Index threads, FirstFailure& failure) const;
  /// Deals with a stretch whose status is not HF_OK.
  void settle(hf_status status, const hf_error& error, const Views& views,
              const BatchFold::Run& run, Index threads, FirstFailure& failure) const;
  /// After a run has failed numerically, finds the items that are to blame.
  void isolate_failures(const Views& views, const BatchFold::Run& run, Index threads,
                        FirstFailure& failure) const;
  void run_items_singly(Views views, const BatchFold::Run& run, Index threads,
                        FirstFailure& failure) const;
  hf_status run_adapted(const Views& views, Index count, Index threads, hf_error& error) const {
    return call_.adapted == 0 ? run_kernel(views, count, threads, error)
                              : run_converted(views, count, threads, error);
  }
  hf_status run_converted(const Views& views, Index count, Index threads, hf_error& error) const;
  hf_status run_kernel(const Views& views, Index count, Index threads, hf_error& error) const;
  hf_status run_kernel_on_each(const Views& views, Index count, Index threads,
                               hf_error& error) const;
  [[noreturn]] void throw_failure(hf_status status, const hf_error& error, Index position) const;

  const OperationEntry& operation_;
  const Request& request_;
  std::span<const Tensor> inputs_;
  Scope scope_;
  void* state_ = nullptr;
  /// All of the contract's: its defaults, or those in `given_attributes_`.
  AttributeValues given_attributes_;
  std::span<const hf_value> attributes_;
  RecentCall recent_;
  Resolution& call_;
  std::optional<CallShape> shape_;
};

/// Puts `given` in the contract's order. The values point into `given`.
AttributeValues resolve_attributes(const Contract& contract, std::span<const Attribute> given);

}  // namespace hyperfold::detail
