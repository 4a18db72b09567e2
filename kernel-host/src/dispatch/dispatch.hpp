#pragma once

#include <optional>

#include "dispatch/call_shape.hpp"
#include "dispatch/recent_call.hpp"

namespace hyperfold::detail {

using AttributeValues = InlineVector<hf_value, max_attributes>;

/// Every call goes through these steps: operand views, contract and shape check, kernel choice,
/// resources, kernel. The constructor and `bind` fill in a Resolution, or reuse a cached one, and
/// `run` needs nothing else. Every step throws Error, with a message that does not name the
/// operation. The tensors and the request must outlive the Dispatch.
class Dispatch {
 public:
  /// Checks the inputs. outputs() then describes the outputs.
  Dispatch(const ContextState& context, const OperationEntry& operation,
           std::span<const Tensor> inputs, const Request& request);

  Dispatch(const ContextState&, const OperationEntry&, std::span<const Tensor>, Request&&) = delete;

  const std::vector<OutputDescription>& outputs() const { return call_.outputs; }
  const std::string& name(std::size_t view) const {
    return view_name(contract(), request_.declaration, view);
  }
  /// The call's principal_dtype, for use after `bind` has found no kernel.
  hf_dtype principal() const { return shape().principal(); }

  /// The device on which the caller should allocate the outputs, or no_device.
  int device_for_outputs() const;
  /// Packed tensors, without data, that match outputs().
  std::vector<Tensor> packed_outputs() const;

  /// Checks the outputs and chooses a kernel. `fresh` promises that they were allocated for this
  /// call, which spares the search for overlaps.
  void bind(std::span<const Tensor> outputs, bool fresh = false);

  /// Valid only after `bind`.
  double total_work() const { return call_.needs.work * static_cast<double>(call_.fold.total()); }
  hf_assessment assessment() const;
  /// Like assessment(), but includes nested calls.
  hf_assessment assess_whole();
  /// The device that runs the call, or no_device.
  int device() const { return call_.device; }
  /// Returns once the outputs are written.
  void run(Cancellation* cancellation = nullptr);
  /// Like `run`, but cancels the call if `interrupted`, which may be empty, returns true.
  void run_polling(const std::function<bool()>& interrupted) {
    if (interrupted) {
      Cancellation cancellation(interrupted);
      run(&cancellation);
    } else {
      run();
    }
  }
  /// Returns when the work is enqueued.
  Execution submit_to_device(const Context& context);
  Explanation explain();

  /// In place of bind: checks the outputs, and says what a plan of this call would fix.
  PlanOperands declare(std::span<const Tensor> outputs);
  /// After bind: prepares the kernel and those of its nested calls, and keeps them in `choices`.
  void record(Choices& choices);

 private:
  /// How the batch is cut. `piece_size` ignores the thread count, so results do too.
  struct Schedule {
    Index piece_size = 1;
    Index pieces = 1;
    Index outer_threads = 1;
    Index inner_threads = 1;
  };

  const Contract& contract() const { return *operation_.contract; }
  /// Not available if the resolution came from the cache of recent calls.
  const CallShape& shape() const {
    return *shape_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  CallShape& check_inputs();
  void resolve(std::span<const Tensor> outputs, bool fresh);
  void check_outputs(std::span<const Tensor> outputs, bool fresh) const;
  /// Uses a NUMA node's worker pool if all operands with a known node are on that node.
  void route();

  hf_call kernel_call(const Kernel& kernel, const Views& views, Frame& frame, Index threads,
                      hf_error& error) const {
    hf_call call = make_call(views, *kernel.plugin, frame, threads, error);
    call.attributes = attributes_.data();
    call.attribute_count = attributes_.size();
    call.batch_total = call_.batch_total;
    call.compute_dtype = call_.compute_dtype;
    call.data = kernel.declared.data;
    call.state = call_.state;
    return call;
  }

  hf_format format_of(const Kernel& kernel, std::size_t view) const {
    hf_format format = kernel.formats[view];
    if (call_.packs) [[unlikely]] {
      format.layout = format.layout == HF_STRIDED ? std::uint32_t{HF_ROW_MAJOR} : format.layout;
      format.flags &= HF_SPLIT;
    }
    return format;
  }

  // planning.cpp
  Choices::Key choice_key() const;
  Choices::Key with_extents_and_attributes(std::initializer_list<Index> start) const;

  // device_calls.cpp
  int device_of_call() const;
  void choose_device();
  void check_device_operand(std::size_t index) const;
  void run_on_device();
  Index items_per_device_piece() const;

  // selection.cpp
  void select();
  /// Returns false if the plan did not foresee the call.
  bool select_for_plan();
  template <class Filter>
  bool select_among(const Filter& is_eligible);
  void estimate_work();
  /// HF_OK if the kernel accepts, within the limits. Otherwise `error` has the reason.
  hf_status admit(const Kernel& kernel, hf_assessment& needs, unsigned& adapted, hf_error& error);
  /// Like `admit`, but ignores the resource limits.
  hf_status consider(const Kernel& kernel, hf_assessment& needs, unsigned& adapted, hf_error& error,
                     std::uint32_t flags = 0);
  hf_status find_adaptations(const Kernel& kernel, unsigned& adapted, hf_error& error) const;
  Views kernel_views(const Kernel& kernel, unsigned adapted) const;
  /// Why each kernel but the chosen one was rejected. Kernels that exceed the limits are listed in
  /// `over_budget` instead, if that is given.
  std::vector<RejectedKernel> rejections(std::vector<RejectedKernel>* over_budget = nullptr);
  [[noreturn]] void fail_without_kernel();

  // execution.cpp
  Schedule schedule() const;
  /// Returns the kernel's state, which the caller must release.
  void* prepare();
  /// For a call on the host inside a program; otherwise null.
  const Choices::Held* state_kept_by_program();
  void run_traced();
  void run_schedule();
  void run_stretch(const Views& views, const BatchFold::Run& run, Index threads,
                   FirstFailure& failure) const;
  void run_piece(Index first, Index end, Index threads, FirstFailure& failure) const;
  /// Handles a run of items that returned a status other than HF_OK.
  void handle_failure(hf_status status, const hf_error& error, const Views& views,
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
  /// `attributes_` has a value for each attribute: the defaults, the request's, or this array.
  AttributeValues given_attributes_;
  std::span<const hf_value> attributes_;
  RecentCall recent_;
  Resolution& call_;
  std::optional<CallShape> shape_;
};

/// Puts `given` in the contract's order. The values point into `given`.
AttributeValues resolve_attributes(const Contract& contract, std::span<const Attribute> given);
/// The inverse of resolve_attributes, for one attribute.
Attribute to_attribute(const hf_attribute& declared, const hf_value& value);

}  // namespace hyperfold::detail
